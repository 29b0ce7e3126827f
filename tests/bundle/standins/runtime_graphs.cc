// The stand-in runtime's graphs. There is one graph at a time, and captured work is done at once.
#include "runtime.h"

#include <algorithm>
#include <vector>

namespace {

using Node = cudaGraphNode_t;
using Edge = std::pair<Node, Node>;

std::vector<Edge> edges;
std::vector<Node> all_nodes, last_captured;
size_t instantiated_nodes;
bool is_capturing;

template <typename Handle>
cudaError_t create(Handle* handle) {
  *handle = static_cast<Handle>(malloc(1));
  return cudaSuccess;
}

// Writes the edges that start at `start` or end at `end`, or all if neither is given.
cudaError_t list(Node start, Node end, Node* from, Node* to, cudaGraphEdgeData* data,
                 size_t* count) {
  size_t found = 0;
  for (auto [first, second] : edges) {
    if ((start && first != start) || (end && second != end))
      continue;
    REQUIRE(found < *count);
    if (from)
      from[found] = first;
    if (to)
      to[found] = second;
    if (data)
      data[found] = {};
    ++found;
  }
  *count = found;
  return cudaSuccess;
}

} // namespace

cudaError_t cudaGraphCreate(cudaGraph_t* graph, unsigned) {
  edges.clear();
  all_nodes.clear();
  return create(graph);
}

cudaError_t cudaGraphAddEmptyNode(Node* node, cudaGraph_t, const Node* before, size_t count) {
  create(node);
  all_nodes.push_back(*node);
  for (size_t at = 0; at < count; ++at)
    edges.emplace_back(before[at], *node);
  return cudaSuccess;
}

cudaError_t cudaGraphAddNode(Node* node, cudaGraph_t graph, const Node* before,
                             const cudaGraphEdgeData* data, size_t count,
                             cudaGraphNodeParams* parameters) {
  REQUIRE(parameters->type == cudaGraphNodeTypeEmpty && (!data || data->type == 0));
  return cudaGraphAddEmptyNode(node, graph, before, count);
}

cudaError_t cudaGraphAddDependencies(cudaGraph_t, const Node* from, const Node* to,
                                     const cudaGraphEdgeData* data, size_t count) {
  REQUIRE(!data || data->type == 0);
  for (size_t at = 0; at < count; ++at)
    edges.emplace_back(from[at], to[at]);
  return cudaSuccess;
}

cudaError_t cudaGraphRemoveDependencies(cudaGraph_t, const Node* from, const Node* to,
                                        const cudaGraphEdgeData* data, size_t count) {
  for (size_t at = 0; at < count; ++at) {
    auto edge = std::find(edges.begin(), edges.end(), Edge(from[at], to[at]));
    REQUIRE(edge != edges.end() && (!data || data->type == 0));
    edges.erase(edge);
  }
  return cudaSuccess;
}

cudaError_t cudaGraphGetEdges(cudaGraph_t, Node* from, Node* to, cudaGraphEdgeData* data,
                              size_t* count) {
  return list(nullptr, nullptr, from, to, data, count);
}

cudaError_t cudaGraphGetRootNodes(cudaGraph_t, Node* roots, size_t* count) {
  REQUIRE(*count >= all_nodes.size());
  *count = 0;
  for (Node node : all_nodes)
    if (std::none_of(edges.begin(), edges.end(), [node](Edge edge) { return edge.second == node; }))
      roots[(*count)++] = node;
  return cudaSuccess;
}

cudaError_t cudaGraphNodeGetDependencies(Node node, Node* others, cudaGraphEdgeData* data,
                                         size_t* count) {
  return list(nullptr, node, others, nullptr, data, count);
}

cudaError_t cudaGraphNodeGetDependentNodes(Node node, Node* others, cudaGraphEdgeData* data,
                                           size_t* count) {
  return list(node, nullptr, nullptr, others, data, count);
}

cudaError_t cudaStreamCreate(cudaStream_t* stream) {
  return create(stream);
}
cudaError_t cudaStreamSynchronize(cudaStream_t) {
  return cudaSuccess;
}
cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t) {
  return graph ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* runnable, cudaGraph_t graph,
                                 unsigned long long flags) {
  REQUIRE(graph && flags == 0);
  instantiated_nodes = all_nodes.size();
  return create(runnable);
}

cudaError_t cudaGraphExecUpdate(cudaGraphExec_t runnable, cudaGraph_t graph,
                                cudaGraphExecUpdateResultInfo* info) {
  REQUIRE(runnable && graph);
  *info = {};
  if (all_nodes.size() == instantiated_nodes)
    return cudaSuccess;
  *info = {cudaGraphExecUpdateErrorTopologyChanged, all_nodes.back(), nullptr};
  return cudaErrorGraphExecUpdateFailure;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t, cudaStreamCaptureMode) {
  is_capturing = true;
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t, cudaGraph_t* graph) {
  is_capturing = false;
  return create(graph);
}

cudaError_t cudaMemsetAsync(void* start, int value, size_t size, cudaStream_t) {
  last_captured.resize(1);
  create(last_captured.data());
  return cudaMemset(start, value, size);
}

// The null stream is the legacy one here, which is never captured.
cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                     unsigned long long* id, cudaGraph_t* graph, const Node** last,
                                     const cudaGraphEdgeData** data, size_t* count) {
  *status = stream && is_capturing ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  if (id)
    *id = 7;
  if (graph)
    create(graph);
  if (last)
    *last = last_captured.data();
  if (data)
    *data = nullptr;
  if (count)
    *count = last_captured.size();
  return cudaSuccess;
}

cudaError_t cudaStreamUpdateCaptureDependencies(cudaStream_t stream, Node* nodes,
                                                const cudaGraphEdgeData* data, size_t count,
                                                unsigned flags) {
  REQUIRE(stream && is_capturing && (!data || data->type == 0));
  if (flags == cudaStreamSetCaptureDependencies)
    last_captured.clear();
  last_captured.insert(last_captured.end(), nodes, nodes + count);
  return cudaSuccess;
}

extern "C" cudaError_t
cudaStreamGetCaptureInfo_ptsz(cudaStream_t stream, cudaStreamCaptureStatus* status,
                              unsigned long long* id, cudaGraph_t* graph, const Node** last,
                              const cudaGraphEdgeData** data, size_t* count) {
  return cudaStreamGetCaptureInfo(stream ? stream : cudaStreamPerThread, status, id, graph, last,
                                  data, count);
}

extern "C" cudaError_t cudaStreamUpdateCaptureDependencies_ptsz(cudaStream_t stream, Node* nodes,
                                                                const cudaGraphEdgeData* data,
                                                                size_t count, unsigned flags) {
  return cudaStreamUpdateCaptureDependencies(stream ? stream : cudaStreamPerThread, nodes, data,
                                             count, flags);
}

ALSO(cudaGraphLaunch, _ptsz);
ALSO(cudaMemsetAsync, _ptsz);
ALSO(cudaStreamBeginCapture, _ptsz);
ALSO(cudaStreamEndCapture, _ptsz);
ALSO(cudaStreamSynchronize, _ptsz);
