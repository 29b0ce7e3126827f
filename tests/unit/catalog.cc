// The catalog's tables hold together, and its lookups give the names that users must type.
#include "abi/facts.h"
#include "catalog/frameworks.h"
#include "catalog/packages.h"
#include "catalog/releases.h"
#include "inventory/builds.h"
#include "tests/support/catch.h"

using namespace cudashim;

TEST_CASE("catalog: each family is found by its id and by each of its stems") {
  for (const Family& family : families()) {
    INFO(family.id);
    CHECK(family_named(family.id) == &family);
    CHECK_FALSE(family.title.empty());
    CHECK((family.status.first.empty() || abi::find_facts(family.id)));
    CHECK((family.leader.empty() || family_named(family.leader)));
    for (const std::string& stem : family.stems) {
      CHECK(family_of(stem + ".so.1") == &family);
      CHECK(has(library_prefixes(), stem.substr(0, stem.find_first_of("*?")).substr(0, 5)));
    }
  }
  CHECK(family_of("libnppig.so.12") == family_named("npp"));
  CHECK_FALSE(family_of("libcurl.so.4"));
}

TEST_CASE("catalog: each framework names known families, and follows an earlier one") {
  Strings earlier{""};
  for (const FrameworkKind& kind : framework_kinds()) {
    INFO(kind.title);
    CHECK(has(earlier, kind.follows));
    CHECK(ranges::all_of(kind.early_add_ons, family_named));
    for (const std::string& stem : kind.opens)
      CHECK(family_of(stem));
    earlier.push_back(kind.title);
  }
  CHECK(framework_compiling_in("/site/triton/_C/libtriton.so")->compiler == GpuCompiler::triton);
  CHECK_FALSE(framework_compiling_in("libtorch_cuda.so"));
  CHECK(what_is_lost("libcupti.so.12 libtorch_cpu.so") == family_named("cupti")->matters);
}

TEST_CASE("catalog: releases, drivers and PTX versions rise together") {
  CHECK(ranges::is_sorted(cuda_releases(), {}, &CudaRelease::release));
  CHECK(ranges::is_sorted(cuda_releases(), {}, &CudaRelease::driver));
  CHECK(ranges::is_sorted(cuda_releases(), {}, &CudaRelease::ptx));
  CHECK(newest_cuda_of_branch(552) == Release{12, 4});
  CHECK_FALSE(newest_cuda_of_branch(340));
  CHECK_FALSE(newest_cuda_of_branch(9000));
  CHECK(lowest_driver({12, 8}) == 525);
  CHECK(lowest_driver({10, 2}) == 440);
  CHECK(last_minor(11) == 8);
  CHECK_FALSE(last_minor(cuda_releases().back().release.major));
  CHECK(cuda_release({13, 5}).oldest_capability == 75);
  CHECK(cuda_of_ptx({6, 3}) == Release{10, 0});
  CHECK(cuda_of_ptx({8, 5}) == Release{12, 5});
  CHECK(cuda_of_ptx({8, 6}) == Release{12, 7});
  CHECK(cuda_of_ptx({9, 5}) == Release{13, 5});
}

TEST_CASE("catalog: a toolkit has one soname for each library") {
  CHECK(soname_in("libcudart", parse_span("11.8")) == "libcudart.so.11.0");
  CHECK(soname_in("libcublas", parse_span("9.2")) == "libcublas.so.9.2");
  CHECK(soname_in("libcufft", parse_span("12")) == "libcufft.so.11");
  CHECK(soname_in("libnvrtc", parse_span("11.1")) == "libnvrtc.so.11.1");
  CHECK(soname_in("libnvrtc", parse_span("11.7")) == "libnvrtc.so.11.2");
  CHECK(soname_in("libcublas", {}).empty());
}

TEST_CASE("catalog: a soname has a wheel only where NVIDIA made one") {
  auto wheel = [](const std::string& soname, int cuda) {
    return wheel_requirement(*family_of(soname), soname, cuda);
  };
  CHECK(wheel("libcublas.so.12", 12) == "nvidia-cublas-cu12");
  CHECK(wheel("libcufft.so.12", 13) == "nvidia-cufft==12.*");
  CHECK(wheel("libcupti.so.11.7", 11) == "nvidia-cuda-cupti-cu11==11.7.*");
  CHECK(wheel("libcudnn.so.8", 12) == "nvidia-cudnn-cu12==8.*");
  CHECK(wheel("libcudnn.so.8", 13).empty());
  CHECK(wheel("libcublas.so.10", 10).empty());
  CHECK(wheel("libcusolver.so.10", 11).empty());
  CHECK(wheel("libnvinfer.so.8", 12).empty());
  CHECK(wheel_requirement(*tool_of("ptxas"), 12) == "nvidia-cuda-nvcc-cu12");
  CHECK(wheel_requirement(*tool_of("nvlink"), 12).empty());
  CHECK(wheel_folder(*tool_of("ptxas"), 13) == "nvidia/cu13/bin");
  CHECK(wheel_folder(*family_named("cudart"), 12) == "nvidia/cuda_runtime/lib");
  CHECK(wheel_folder(*family_named("cudnn"), 13) == "nvidia/cudnn/lib");
  CHECK(twin_wheel("nvidia-cudnn-cu12") == "nvidia-cudnn-cu13");
  CHECK(twin_wheel("nvidia-cublas").empty());
}

TEST_CASE("catalog: conda and the system name a library by its release") {
  const Family &cublas = *family_named("cublas"), &cudnn = *family_named("cudnn");
  CHECK(conda_requirements(cublas, parse_span("12"), 12) ==
        Strings{"libcublas", "cuda-version=12"});
  CHECK(conda_requirements(cublas, parse_span("9.2"), 9) == Strings{"cudatoolkit=9.2"});
  CHECK(conda_requirements(cublas, parse_span("9.0"), 9).empty());
  CHECK(conda_requirements(cudnn, parse_span("8"), 0) == Strings{"cudnn=8"});
  CHECK(system_package(cublas, parse_span("12"), 12, true) == "libcublas-12-9");
  CHECK(system_package(cublas, parse_span("9.0"), 9, true) == "cuda-libraries-9-0");
  CHECK(system_package(cudnn, parse_span("9"), 12, true) == "libcudnn9-cuda-12");
}

TEST_CASE("catalog: a build number does not make another release") {
  CHECK(is_same_version("9.1.0", "9.1.0.70"));
  CHECK_FALSE(is_same_version("9.1.1", "9.1.10"));
}
