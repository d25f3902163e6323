#include <sys/socket.h>

#include "sandbox/cell/syscall_filter.h"

namespace cellcheck {
namespace {

// A name that this machine's architecture lacks is passed over.
constexpr const char* kFileCalls =
    "read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2 open openat openat2 creat close "
    "close_range lseek stat fstat lstat newfstatat statx statfs fstatfs access faccessat faccessat2 getdents "
    "getdents64 getcwd chdir fchdir readlink readlinkat mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2 "
    "link linkat symlink symlinkat mknod mknodat chmod fchmod fchmodat fchmodat2 chown fchown lchown fchownat umask "
    "utime utimes futimesat utimensat truncate ftruncate fallocate fadvise64 readahead flock fcntl ioctl dup dup2 dup3 "
    "pipe pipe2 sendfile splice tee copy_file_range fsync fdatasync sync syncfs sync_file_range getxattr lgetxattr "
    "fgetxattr listxattr llistxattr flistxattr setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr "
    "inotify_init inotify_init1 inotify_add_watch inotify_rm_watch io_setup io_destroy io_submit io_cancel "
    "io_getevents io_pgetevents";
constexpr const char* kMemoryCalls =
    "brk mmap munmap mremap mprotect madvise mincore msync mlock mlock2 munlock mlockall munlockall membarrier "
    "get_mempolicy memfd_create pkey_alloc pkey_free pkey_mprotect map_shadow_stack";
constexpr const char* kProcessCalls =
    "execve execveat exit exit_group wait4 waitid getpid getppid gettid getpgid getpgrp setpgid getsid setsid getuid "
    "geteuid getgid getegid getresuid getresgid getgroups setuid setgid setreuid setregid setresuid setresgid "
    "setfsuid setfsgid setgroups capget capset prctl arch_prctl set_tid_address set_robust_list get_robust_list rseq "
    "getrlimit setrlimit prlimit64 getrusage times getpriority setpriority ioprio_get ioprio_set sched_yield "
    "sched_getaffinity sched_setaffinity sched_getattr sched_setattr sched_getparam sched_setparam sched_getscheduler "
    "sched_setscheduler sched_get_priority_max sched_get_priority_min sched_rr_get_interval getcpu uname sysinfo "
    "getrandom pidfd_open pidfd_send_signal ptrace process_vm_readv process_vm_writev seccomp "
    "landlock_create_ruleset landlock_add_rule landlock_restrict_self";
constexpr const char* kWaitingCalls =
    "futex futex_waitv poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait "
    "epoll_pwait2 eventfd eventfd2 kill tkill tgkill pause rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending "
    "rt_sigsuspend rt_sigtimedwait rt_sigqueueinfo rt_tgsigqueueinfo sigaltstack signalfd signalfd4 restart_syscall "
    "time gettimeofday clock_gettime clock_getres clock_nanosleep nanosleep alarm getitimer setitimer timer_create "
    "timer_delete timer_gettime timer_settime timer_getoverrun timerfd_create timerfd_gettime timerfd_settime";
constexpr const char* kMessageCalls =
    "bind listen accept accept4 connect shutdown getsockname getpeername getsockopt setsockopt sendto sendmsg "
    "sendmmsg recvfrom recvmsg recvmmsg shmget shmat shmdt shmctl semget semop semtimedop semctl msgget msgsnd msgrcv "
    "msgctl mq_open mq_unlink mq_timedsend mq_timedreceive mq_notify mq_getsetattr";

}  // namespace

Policy::Syscalls DefaultSyscalls() {
  Policy::Syscalls syscalls;
  for (const char* calls : {kFileCalls, kMemoryCalls, kProcessCalls, kWaitingCalls, kMessageCalls}) {
    Append(syscalls.allowed, Split(calls, ' '));
  }
  syscalls.socket_families = {AF_UNIX, AF_INET, AF_INET6, AF_NETLINK};
  return syscalls;
}

}  // namespace cellcheck
