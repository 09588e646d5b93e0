// A byte pump with no runtime, as a harder baseline for the benchmark's -pump.
#include <poll.h>
#include <unistd.h>

int main(int argc, char **argv) {
  int in[2], out[2];
  if (argc < 2 || pipe(in) || pipe(out)) return 1;
  if (fork() == 0) {
    dup2(in[0], 0), dup2(out[1], 1), close(in[1]), close(out[0]);
    execvp(argv[1], argv + 1);
    return 1;
  }
  close(in[0]), close(out[1]);
  struct pollfd from[2] = {{0, POLLIN}, {out[0], POLLIN}};
  int to[2] = {in[1], 1};
  static char buf[64 << 10];
  while (poll(from, 2, -1) > 0)
    for (int i = 0; i < 2; i++) {
      if (!from[i].revents) continue;
      ssize_t n = read(from[i].fd, buf, sizeof buf);
      if (n <= 0 || write(to[i], buf, n) != n) return 0;
    }
}
