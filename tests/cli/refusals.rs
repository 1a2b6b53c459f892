//! Old kernels and foreign file systems, played by a seccomp filter on the test's own thread.

use std::{panic, thread};

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_LD, BPF_RET, BPF_W, c_long, sock_filter};

use crate::project::{LOOPS_OUTPUT, Project};
use crate::sshd::Sshd;

/// Offsets in `seccomp_data`.
const NUMBER: u32 = 0;
const FIFTH_ARGUMENT: u32 = 48;

fn step(code: u32, k: u32, jf: u8) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf, k }
}

/// Runs `test` where `call` fails: with the first error if its fifth argument is zero, else with
/// the second. The processes that it starts inherit that.
fn refusing(call: c_long, errors: [i32; 2], test: impl FnOnce() + Send) {
    let [plain, flagged] = errors.map(|error| libc::SECCOMP_RET_ERRNO | error as u32);
    let mut steps = [
        step(BPF_LD | BPF_W | BPF_ABS, NUMBER, 0),
        step(BPF_JMP | BPF_JEQ, call as u32, 4),
        step(BPF_LD | BPF_W | BPF_ABS, FIFTH_ARGUMENT, 0),
        step(BPF_JMP | BPF_JEQ, 0, 1),
        step(BPF_RET, plain, 0),
        step(BPF_RET, flagged, 0),
        step(BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
    ];
    let filtered = move || {
        let program = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
        // SAFETY: the program outlives the calls, which change this thread alone.
        unsafe {
            assert_eq!(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
            assert_eq!(libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &program), 0);
        }
        test();
    };
    thread::scope(|scope| scope.spawn(filtered).join())
        .unwrap_or_else(|it| panic::resume_unwind(it));
}

#[test]
fn counters_are_opened_as_linux_3_8_wants_and_a_refusal_is_explained() {
    let project = Project::new();
    project.run("clang -O1 -static loops.c -o app");
    for (error, cause) in [(libc::EACCES, "perf_event_paranoid"), (libc::ENOENT, "pmu node")] {
        // Such a kernel rejects an unknown flag before it looks at anything else.
        refusing(libc::SYS_perf_event_open, [error, libc::EINVAL], || {
            let sshd = Sshd::start();
            let mut command = project.command("cortune run --board");
            let output = command.arg(sshd.board("old")).arg("./app").output().unwrap();
            let said = String::from_utf8_lossy(&output.stderr);
            assert!(output.status.success() && said.contains(cause), "{said}");
        });
    }
}

#[test]
fn programs_and_bitcode_run_without_memfd_create() {
    let orphan = r#"
        #include <stdio.h>
        #include <unistd.h>
        __attribute__((noinline)) void later(void) { puts("orphan"); }
        int main(void) {
          int ends[2];
          if (!pipe(ends) && !fork()) { close(ends[1]); read(ends[0], ends, 1); usleep(100000); later(); }
        }"#;
    let project = Project::new().with("orphan.c", orphan);
    project.run("clang -O1 -static loops.c -o app");
    project.run("clang -w -O1 -emit-llvm -c orphan.c -o arm.bc");
    project.run("clang++ -w -O1 -emit-llvm -c -x c orphan.c -o host.bc");
    refusing(libc::SYS_memfd_create, [libc::ENOSYS; 2], || {
        assert_eq!(project.run("cortune run ./app"), LOOPS_OUTPUT);
        assert_eq!(project.run("cortune jit host.bc"), "orphan\n");
        assert_eq!(project.run("cortune jit arm.bc"), "orphan\n");
    });
}

#[test]
fn a_store_on_an_unknown_file_system_gives_up_its_write_ahead_log() {
    /// The offset of the byte that is 2 with the log, and 1 with a rollback journal.
    const WRITE_VERSION: usize = 18;
    let folder = tempfile::tempdir_in("/dev/shm").unwrap();
    let path = folder.path().join("results.db");
    let version_after_opening = || {
        drop(cortune::tune::store::Store::open(&path).unwrap());
        std::fs::read(&path).unwrap()[WRITE_VERSION]
    };
    assert_eq!(version_after_opening(), 2);
    refusing(libc::SYS_statfs, [libc::ENOSYS; 2], || assert_eq!(version_after_opening(), 1));
}
