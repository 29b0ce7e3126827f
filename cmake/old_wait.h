// After <stdlib.h>, an old <sys/wait.h> leaves this macro as it finds it.
#pragma once

#include <stdlib.h>

#undef __WAIT_STATUS
#define __WAIT_STATUS int*
