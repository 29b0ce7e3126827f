// The folder for aliases, guides and smoke results. It holds code that jobs load, so it must be the
// user's alone. Many processes on many hosts may use it at once, and any of them may be killed.
#pragma once

#include "base/process.h"

namespace cudashim {

class Cache {
public:
  // `chosen` is CUDASHIM_CACHE, or "". Nothing is touched until it is needed.
  Cache(const std::string& chosen, const Environment& environment);

  // The first usable one of the preferred folder and its fallbacks, or "".
  const std::string& folder();
  // Why the preferred folder is not the one in use, or "".
  const std::string& complaint() const { return complaint_; }

  // The path of a file called `name` that holds exactly `content`, or "" if none can be written.
  std::string store_alias(const std::string& name, const std::string& content);
  // Whether `path` is a file that store_alias has made in the folder in use, and is still whole.
  bool has_alias(const std::string& path);
  // As store_alias, for a guide. One that has not been used for a month is removed.
  std::string store_guide(const std::string& content);

  struct Result {
    std::string text;
    std::chrono::seconds lifetime;
  };
  // The stored result for `key`, or else what `compute` gives. Of the processes that ask at the
  // same time, one computes and the others wait for it, for at most `patience`.
  std::string result(const std::string& key, std::chrono::seconds patience,
                     const std::function<void()>& while_waiting,
                     const std::function<Result()>& compute);

  // A folder that holds nothing but a link to the file at `path`, and that the loader's variables
  // can name. "" if none can be made.
  std::string folder_with_link(const std::string& path);

  // The shim, by a path that LD_PRELOAD can hold. "" if there is none.
  std::string preloadable_shim();

  // A path to the same file that LD_PRELOAD can hold: with no blank or colon.
  // "" if none can be made.
  std::string plain_path_to(const std::string& path);

  struct Contents {
    Strings aliases;
    long results = 0, bytes = 0;
  };
  Contents contents();
  // Links stay, since running jobs start their children through them.
  bool clear();

private:
  std::string store(std::string_view part, const std::string& name, const std::string& content);
  std::string make_link(const std::string& target, const std::string& name) const;
  Cache without_code() const;
  Strings files_in(std::string_view part);
  void remove_old_results();
  void give_up_on_folder(const std::string& why);

  Strings candidates_; // The first is in use once `checked_`.
  Strings all_candidates_;
  bool checked_ = false, holds_code_ = true;
  std::string complaint_;
};

// Why preloadable_shim gives nothing.
std::string why_not_preloadable();

// For a path in a log, whose file may be on another host: whether it is named as our files are.
bool is_named_as_stored(const std::string& path);

// Why `folder` must not hold files that are trusted, or "".
std::string why_not_private(const std::string& folder);

} // namespace cudashim
