// What the helper remembers between the questions of one `cudashim run`. Each note is a file named
// after its subject, so processes need no lock, and a repeat takes no more room.
#pragma once

#include "helper/scene.h"

namespace cudashim {

// The kinds are "failure", "redirect", "used", "started" and "compiler", each with its own fields.
using Note = Environment;

// Notes what this question and its answer tell. Outside `cudashim run` it does nothing.
void keep_notes(const Scene& scene);

// True for only one caller in a run.
bool claim_summary(const Scene& scene);
std::vector<Note> read_notes(const Scene& scene, std::string_view kind);

} // namespace cudashim
