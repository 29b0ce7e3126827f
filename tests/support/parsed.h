// What every suite includes. It is precompiled.
#pragma once

#include "tests/support/checks.h"

#include <filesystem>
#include <functional>
#include <memory>
#include <set>
#include <variant>
