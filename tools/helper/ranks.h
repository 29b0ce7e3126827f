// Keeps the ranks on one host from all printing the same finding.
#pragma once

#include "helper/scene.h"

namespace cudashim {

// Lowers to debug each record that another local rank of the job has already shown. Records that go
// to a log file, or are JSON, stay as they are. Whatever goes wrong here, the record is shown.
void share_among_ranks(Scene& scene);

} // namespace cudashim
