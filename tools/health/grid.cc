// The table of packages against their CUDA and the GPUs that their code runs on. The text leaves
// out NVIDIA's own libraries, unless only they do not fit this GPU. The JSON has every package.
#include "health/users.h"

namespace cudashim {
namespace {

// GTX 10, V100, T4, A100, RTX 30, RTX 40, H100, B200 and RTX 50.
constexpr int common_gpus[] = {61, 70, 75, 80, 86, 89, 90, 100, 120};
constexpr size_t most_grid_rows = 16;
// In the order of GpuFit::Kind.
constexpr const char* fit_names[] = {"cubin", "ptx", "unknown", "ptx-too-new", "none"};
constexpr const char* fit_cells[] = {"cubin", "PTX", "?", "new", "-"};

struct GridRow {
  Strings cells;
  bool fails_here = false, has_code = false;
};

std::string cuda_major(const Span& cuda) {
  return cuda.known() && cuda.first.major == cuda.last.major ? cat(cuda.first.major) : "";
}

JsonObject json_of_user(const CudaUser& user, const std::vector<elf::GpuCodes>& codes) {
  elf::GpuCodes all;
  for (const elf::GpuCodes& one : codes)
    all.codes.insert(one.codes.begin(), one.codes.end());
  return JsonObject({{"name", user.package.name},
                     {"version", user.package.version},
                     {"kind", user.package.is_conda() ? "conda" : "wheel"},
                     {"root", user.package.root},
                     {"framework", user.framework},
                     {"cuda", to_string(user.cuda)},
                     {"cuda_major", cuda_major(user.cuda)}})
      .flag("is_cuda_library", user.is_cuda_itself)
      .flag("satisfied", ranges::none_of(user.needs.findings, &Finding::is_problem))
      .add("missing", user.needs.missing)
      .add("architectures", split(architectures_in(all), ' '));
}

std::string draw_grid(const std::vector<GridRow>& rows) {
  std::vector<size_t> widths(rows[0].cells.size());
  for (const GridRow& row : rows)
    for (size_t at = 0; at < row.cells.size(); ++at)
      widths[at] = std::max(widths[at], row.cells[at].size());
  std::string text;
  for (const GridRow& row : rows) {
    std::string line = " ";
    for (size_t at = 0; at < row.cells.size(); ++at)
      line += ' ' + padded(row.cells[at], widths[at] + (at < 2 ? 1 : 0));
    line.erase(line.find_last_not_of(' ') + 1);
    text += paint(row.fails_here ? Colour::red : Colour::plain, line) + '\n';
  }
  return text;
}

} // namespace

GpuFit best_fit(const std::vector<elf::GpuCodes>& files, int capability, const Limits& limits) {
  std::optional<GpuFit> best;
  for (const elf::GpuCodes& file : files)
    if (GpuFit fit = fit_of(file, capability, limits.driver);
        !file.empty() && (!best || fit.kind < best->kind))
      best = fit;
  return best.value_or(GpuFit{GpuFit::Kind::unknown});
}

Grid make_grid(const std::vector<CudaUser>& users, const Context& context, const Limits& limits) {
  std::vector<int> visible = limits.gpus();
  std::set<int> here(visible.begin(), visible.end());
  here.erase(0);
  std::set<int> gpus = here;
  gpus.insert(std::begin(common_gpus), std::end(common_gpus));
  GridRow head{{"", "CUDA"}};
  Strings columns, marked;
  for (int gpu : gpus) {
    columns.push_back(cat("sm_", gpu));
    head.cells.push_back(cat(gpu / 10, '.', gpu % 10, here.contains(gpu) ? "*" : ""));
    if (here.contains(gpu))
      marked.push_back(columns.back());
  }

  Grid grid{.columns = JsonObject().add("columns", columns).add("this_gpu", marked)};
  std::vector<GridRow> rows, unfit_libraries;
  for (const CudaUser& user : users) {
    std::vector<elf::GpuCodes> codes;
    codes.reserve(user.code_files.size());
    for (const std::string& path : user.code_files)
      codes.push_back(gpu_code_of(context, path));
    std::erase_if(codes, [](const elf::GpuCodes& it) { return it.empty(); });
    std::string major = cuda_major(user.cuda);
    GridRow row{
        {printable(user.package.title()), major.empty() ? "?" : major}, false, !codes.empty()};
    JsonObject fits;
    for (int gpu : row.has_code ? gpus : std::set<int>{}) {
      GpuFit fit = best_fit(codes, gpu, limits);
      fits.add(cat("sm_", gpu), fit_names[static_cast<int>(fit.kind)]);
      row.cells.emplace_back(fit_cells[static_cast<int>(fit.kind)]);
      row.fails_here = row.fails_here || (here.contains(gpu) && fit.fails());
    }
    grid.packages.push_back(json_of_user(user, codes).object("gpus", fits));
    if (user.is_cuda_itself ? row.fails_here : row.has_code || !major.empty())
      (user.is_cuda_itself ? unfit_libraries : rows).push_back(std::move(row));
  }
  if (ranges::none_of(rows, &GridRow::fails_here))
    append(rows, unfit_libraries);
  if (rows.size() < 2 && ranges::none_of(rows, &GridRow::has_code))
    return grid;

  ranges::stable_partition(rows, &GridRow::has_code);
  ranges::stable_partition(rows, &GridRow::fails_here);
  size_t left_out = rows.size() - std::min(rows.size(), most_grid_rows);
  rows.resize(rows.size() - left_out);
  bool has_new = ranges::any_of(rows, [](const GridRow& row) { return has(row.cells, "new"); });
  rows.insert(rows.begin(), head);
  grid.text = draw_grid(rows);
  if (left_out > 0)
    grid.text += phrase("  and {} more, which --json has\n", left_out);
  grid.text += paint(Colour::faint, phrase("  {}PTX: the driver compiles it; {}-: does not run; ?: "
                                           "unknown; blank: has no GPU code",
                                           here.empty() ? "" : "*: this GPU; ",
                                           has_new ? "new: PTX too new for the driver; " : "")) +
               '\n';
  return grid;
}

} // namespace cudashim
