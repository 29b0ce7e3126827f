// Answers the shim's questions: inventory, explanation, judgement, alias, smoke run.
#pragma once

#include "compat/plan.h"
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

// Explains the missing libraries, and redirects them if the rules and the evidence allow it.
// `at_start` is for a program that will get them through LD_PRELOAD.
void repair(Scene& scene, const loader::LinkMap& map, const std::vector<loader::Missing>& missing,
            bool at_start);

struct Redirect {
  std::string name, target, requester;
  Rule rule;
  Judgement judgement;
  Smoke smoke;
  std::string refusal;
};
Record to_record(const Redirect& redirect);

// Rules that are just `auto`, to find out what that would do.
const Rules& automatic_rules();

} // namespace cudashim
