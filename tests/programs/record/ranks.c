/* ranks leak|window|node_window MIB: each rank holds that much, until all have it. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)

static char *volatile held;

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    const size_t mib = strtoul(argv[2], NULL, 10);
    MPI_Win window = MPI_WIN_NULL;
    char *shared = NULL;
    if (strcmp(argv[1], "leak") != 0)
        (strcmp(argv[1], "window") == 0 ? MPI_Win_allocate : MPI_Win_allocate_shared)(
            (MPI_Aint)(mib * MIB), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &shared, &window);
    for (size_t i = 0; i < mib * 128; i++) {
        held = memset(shared ? shared + i * 8192 : malloc(8192), 1, 8192);
        if (i % 128 == 0)
            usleep(5000);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    usleep(700000);
    MPI_Barrier(MPI_COMM_WORLD);
    if (shared)
        MPI_Win_free(&window);
    return MPI_Finalize();
}
