// A job that is killed at its peak. Tests find lines by their comments.
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <vector>

static __attribute__((noinline)) void *xmalloc(size_t bytes)
{
    void *block = std::malloc(bytes);
    if (!block)
        std::abort();
    return std::memset(block, 1, bytes);
}

namespace fem
{
template <typename Real> struct Mesh {
    std::vector<Real> nodes;
    std::unique_ptr<int[]> cells;
    void *marks = nullptr;

    void refine(size_t count)
    {
        nodes.resize(count, 1);                 // site: nodes
        cells = std::make_unique<int[]>(count); // site: cells
        marks = xmalloc(count);                 // site: marks
    }
};
} // namespace fem

fem::Mesh<double> mesh;

int main()
{
    try {
        mesh.refine(12 << 20); // call: refine
        throw std::runtime_error("exceptions still work once the unwinder is loaded");
    } catch (const std::runtime_error &) {
        std::raise(SIGKILL);
    }
}
