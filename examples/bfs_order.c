/* Breadth-first order as a command: `bfs_order INPUT.el OUTPUT.lo [ROOT]`.
 *
 * INPUT has one arc, "source target", on each line, sorted by source. OUTPUT gets the vertices in
 * their new order. The default ROOT is a vertex of maximum degree. The printed time excludes I/O.
 */
#define _POSIX_C_SOURCE 200809L
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static void *require_pointer(void *pointer, const char *description) {
    if (!pointer) {
        perror(description);
        exit(1);
    }
    return pointer;
}

static double get_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + 1e-9 * now.tv_nsec;
}

int main(int argc, char **argv) {
    if (argc < 3) {
        fprintf(stderr, "usage: %s INPUT.el OUTPUT.lo [ROOT]\n", argv[0]);
        return 2;
    }

    /* The first pass counts, and the second builds the CSR arrays. */
    FILE *input = require_pointer(fopen(argv[1], "r"), argv[1]);
    int source, target, vertex_count = 0;
    long arc_count = 0;
    for (; fscanf(input, "%d %d", &source, &target) == 2; arc_count++) vertex_count = source + 1;
    long *offsets = require_pointer(calloc(vertex_count + 1, sizeof *offsets), "offsets");
    int *neighbors = require_pointer(calloc(arc_count + 1, sizeof *neighbors), "neighbors");
    rewind(input);
    for (long arc = 0; fscanf(input, "%d %d", &source, &neighbors[arc]) == 2; arc++)
        offsets[source + 1] = arc + 1;

    double start = get_seconds();
    int root = 0;
    for (int v = 0; v < vertex_count; v++)
        if (offsets[v + 1] - offsets[v] > offsets[root + 1] - offsets[root]) root = v;
    if (argc > 3) root = atoi(argv[3]);
    if (argc > 3 && (root < 0 || root >= vertex_count)) {
        fprintf(stderr, "ROOT must be from 0 to %d, got %d\n", vertex_count - 1, root);
        return 2;
    }
    int *queue = require_pointer(calloc(vertex_count + 1, sizeof *queue), "queue");
    char *visited = require_pointer(calloc(vertex_count + 1, 1), "visited");
    for (int head = 0, tail = 0, next_root = 0; head < vertex_count; head++) {
        if (head == tail) { /* Start the next component. */
            while (visited[root]) root = next_root++;
            visited[queue[tail++] = root] = 1;
        }
        for (long arc = offsets[queue[head]]; arc < offsets[queue[head] + 1]; arc++)
            if (!visited[neighbors[arc]]) visited[queue[tail++] = neighbors[arc]] = 1;
    }
    printf("seconds: %.9f\n", get_seconds() - start);

    FILE *output = require_pointer(fopen(argv[2], "w"), argv[2]);
    for (int i = 0; i < vertex_count; i++) fprintf(output, "%d\n", queue[i]);
    return fclose(output) != 0;
}
