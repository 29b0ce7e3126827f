// Answers the shim's questions: inventory, explanation, judgement, alias, smoke run.
#pragma once

#include "helper/scene.h"

namespace cudashim {

// Fills in `scene.answer`, whatever the kind of question.
void answer_question(Scene& scene);

// `cudashim --answer`: one question on stdin, its answer on stdout. Returns the exit status.
int serve_shim();

// The kinds of question.
void answer_load(Scene& scene);
void answer_launch(Scene& scene);
void answer_start(Scene& scene);
void answer_loaded(Scene& scene);
void answer_exited(Scene& scene);
void answer_summary(Scene& scene);

} // namespace cudashim
