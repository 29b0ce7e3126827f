// Graphs that are built node by node, and graphs that are captured from a stream.
#include "answers.h"

#include <algorithm>
#include <vector>

namespace bundle {
namespace {

constexpr size_t room = 8;

// A node's address differs from run to run, so the answers have its number.
struct Nodes {
  std::vector<cudaGraphNode_t> known;
  cudaGraphNode_t from[room] = {}, to[room] = {};
  size_t count = room;

  // Shows what a query left in `from`, `to` and `count`, and clears them for the next.
  void show(const char* question) {
    auto name = [this](cudaGraphNode_t node) {
      return node ? std::to_string(std::find(known.begin(), known.end(), node) - known.begin())
                  : "";
    };
    std::vector<std::string> edges(std::min(count, room));
    for (size_t at = 0; at < edges.size(); ++at)
      edges[at] = name(from[at]) + '>' + name(to[at]);
    std::sort(edges.begin(), edges.end());
    std::string text = std::to_string(count) + ':';
    for (const std::string& edge : edges)
      text += ' ' + edge;
    answer(question, text);
    *this = {known};
  }
};

Nodes add_three(cudaGraph_t graph) {
  Nodes nodes{std::vector<cudaGraphNode_t>(3)};
  for (cudaGraphNode_t& node : nodes.known)
    CALL(cudaGraphAddEmptyNode, &node, graph, nullptr, 0);
  return nodes;
}

void edges() {
  cudaGraph_t graph{};
  CALL(cudaGraphCreate, &graph, 0);
  Nodes nodes = add_three(graph);
  cudaGraphNode_t from[] = {nodes.known[0], nodes.known[0]},
                  to[] = {nodes.known[1], nodes.known[2]};
  CALL(cudaGraphAddDependencies, graph, from, to, 2);
  CALL(cudaGraphGetRootNodes, graph, nodes.to, &nodes.count);
  nodes.show("roots");
  CALL(cudaGraphNodeGetDependencies, to[1], nodes.from, &nodes.count);
  nodes.show("dependencies");
  CALL(cudaGraphNodeGetDependentNodes, from[0], nodes.to, &nodes.count);
  nodes.show("dependent nodes");
  CALL(cudaGraphRemoveDependencies, graph, from, to, 1);
  CALL(cudaGraphGetRootNodes, graph, nodes.to, &nodes.count);
  nodes.show("roots");
  CALL(cudaGraphGetEdges, graph, nodes.from, nodes.to, &nodes.count);
  nodes.show("edges");
}

#if OLD_RELEASE >= 12
void edges_with_data() {
  cudaGraph_t graph{};
  CALL(cudaGraphCreate, &graph, 0);
  Nodes nodes = add_three(graph);
  cudaGraphNode_t from[] = {nodes.known[0], nodes.known[0]},
                  to[] = {nodes.known[1], nodes.known[2]};
  const cudaGraphEdgeData plain[2] = {};
  Output<cudaGraphEdgeData[room]> data[3];
  CALL(cudaGraphAddDependencies_v2, graph, from, to, plain, 2);
  CALL(cudaGraphNodeGetDependencies_v2, to[1], nodes.from, data[0].value, &nodes.count);
  nodes.show("dependencies");
  CALL(cudaGraphNodeGetDependentNodes_v2, from[0], nodes.to, data[1].value, &nodes.count);
  nodes.show("dependent nodes");
  CALL(cudaGraphRemoveDependencies_v2, graph, from, to, plain, 1);

#if OLD_RELEASE == 12 // cudaGraphAddNode has no way down.
  cudaGraphNodeParams empty{};
  empty.type = cudaGraphNodeTypeEmpty;
  nodes.known.resize(5);
  CALL(cudaGraphAddNode, &nodes.known[3], graph, to, 2, &empty);
  CALL(cudaGraphAddNode_v2, &nodes.known[4], graph, from, plain, 1, &empty);
#endif
  CALL(cudaGraphGetEdges_v2, graph, nodes.from, nodes.to, data[2].value, &nodes.count);
  nodes.show("edges");
  for (const auto& each : data)
    SHOW(each.value[0].type), SHOW(each.value[0].from_port), SHOW(each.value[0].to_port);
}
#endif

// The nodes that the next captured work will wait for.
std::vector<cudaGraphNode_t> show_capture(cudaStream_t stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusInvalidated;
  unsigned long long id = 0, same_id = 0;
  cudaGraph_t graph{};
  const cudaGraphNode_t* last = nullptr;
  size_t count = 0;
  CALL(cudaStreamGetCaptureInfo, stream, &status, &id);
  SHOW(status);
#if OLD_RELEASE >= 12
  CALL(cudaStreamGetCaptureInfo, stream, &status, &same_id, &graph, &last, &count);
  SHOW(count);
  const cudaGraphEdgeData* data = nullptr;
  count = 0;
  CALL(cudaStreamGetCaptureInfo_v3, stream, &status, &same_id, &graph, &last, &data, &count);
#else
  CALL(cudaStreamGetCaptureInfo_v2, stream, &status, &same_id, &graph, &last, &count);
#endif
  SHOW(status), SHOW(id == same_id), SHOW(graph != nullptr), SHOW(count);
  return {last, last + (last ? count : 0)};
}

void capture() {
  // Only the per-thread default stream can be captured, so the null stream tells the _ptsz
  // functions from the plain ones. CUDA 11's cudaStreamUpdateCaptureDependencies has no _ptsz.
  cudaStream_t stream{};
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
  cudaStream_t updated = OLD_RELEASE >= 12 ? stream : cudaStreamPerThread;
#else
  CALL(cudaStreamCreate, &stream);
  cudaStream_t updated = stream;
#endif
  unsigned char bytes[2] = {};
  unsigned char* memory = nullptr;
  CALL(cudaMalloc, &memory, sizeof bytes);
  CALL(cudaMemcpy, memory, bytes, sizeof bytes, cudaMemcpyHostToDevice);
  called("cudaDeviceSynchronize", cudaDeviceSynchronize());

  CALL(cudaStreamBeginCapture, stream, cudaStreamCaptureModeRelaxed);
  CALL(cudaMemsetAsync, memory, 3, 2, stream);
  std::vector<cudaGraphNode_t> first = show_capture(stream);
  CALL(cudaMemsetAsync, memory, 5, 1, stream);
  std::vector<cudaGraphNode_t> second = show_capture(stream);
  CALL(cudaStreamUpdateCaptureDependencies, updated, first.data(), first.size(),
       cudaStreamSetCaptureDependencies);
  SHOW(show_capture(stream) == first);
  CALL(cudaStreamUpdateCaptureDependencies, updated, second.data(), second.size(),
       cudaStreamAddCaptureDependencies);
  show_capture(stream);
#if OLD_RELEASE >= 12
  const std::vector<cudaGraphEdgeData> plain(second.size());
  CALL(cudaStreamUpdateCaptureDependencies_v2, updated, second.data(), plain.data(), second.size(),
       cudaStreamSetCaptureDependencies);
  SHOW(show_capture(stream) == second);
#endif
  cudaGraph_t graph{};
  CALL(cudaStreamEndCapture, stream, &graph);

  cudaGraphExec_t runnable{};
  cudaGraphNode_t culprit{};
  char log[64] = "";
  CALL(cudaGraphInstantiate, &runnable, graph, &culprit, log, sizeof log);
  CALL(cudaGraphLaunch, runnable, stream);
  CALL(cudaStreamSynchronize, stream);
  CALL(cudaMemcpy, bytes, memory, sizeof bytes, cudaMemcpyDeviceToHost);
  SHOW(bytes);
}

#if OLD_RELEASE == 11
// The first update changes nothing, and the second has one node more.
void update() {
  cudaGraph_t graph{};
  CALL(cudaGraphCreate, &graph, 0);
  add_three(graph);
  cudaGraphExec_t runnable{};
  CALL(cudaGraphInstantiate, &runnable, graph, nullptr, nullptr, 0);
  for (bool fails : {false, true}) {
    errors_are_answers = fails;
    Output<cudaGraphNode_t> culprit;
    Output<cudaGraphExecUpdateResult> result;
    culprit.value = nullptr;
    CALL(cudaGraphExecUpdate, runnable, graph, &culprit.value, &result.value);
    SHOW(result.value), SHOW(culprit.value != nullptr);
    cudaGraphNode_t more{};
    CALL(cudaGraphAddEmptyNode, &more, graph, nullptr, 0);
  }
  errors_are_answers = false;
}
#endif

const Group groups[] = {
#if OLD_RELEASE == 11
    {"graph updates", update},
#endif
    {"graphs", edges},
#if OLD_RELEASE >= 12
    {"graphs", edges_with_data},
#endif
    {"stream capture", capture},
};

} // namespace
} // namespace bundle
