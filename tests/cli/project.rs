//! A scratch folder in which a test writes files and runs commands.

use std::env;
use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use cortune::compile::toolchain::{self, llvm_tool};
use tempfile::TempDir;

use crate::support::compiler::cortune;
use crate::support::{output_of, repository};

/// Two loops that the optimiser changes at will, and a `main` that prints 9900 and 4950.
pub const LOOPS: &str = r#"
#include <stdio.h>
#define APART __attribute__((noinline))
APART void twice(int *restrict out, const int *in, int n) { for (int i = 0; i < n; i++) out[i] = 2 * in[i]; }
APART int total(const int *in, int n) { int sum = 0; for (int i = 0; i < n; i++) sum += in[i]; return sum; }
volatile int count = 100;
int main(void) {
  static int in[100], out[100];
  for (int i = 0; i < 100; i++) in[i] = i;
  twice(out, in, count);
  printf("%d", total(out, count));
  printf(" and %d\n", total(in, count));
}
"#;
pub const LOOPS_OUTPUT: &str = "9900 and 4950\n";

/// A folder that, once it exists, confined programs may write to.
pub const NOTES: &str = "notes";

pub struct Project(TempDir);

impl Project {
    /// A folder that holds [`LOOPS`] as `loops.c`.
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap()).with("loops.c", LOOPS)
    }

    pub fn with(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        self.write(name, contents);
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// A command line, split at spaces. `clang` is the stock compiler for the same target, and
    /// `$REPOSITORY` is the repository.
    pub fn command(&self, line: &str) -> Command {
        let root = repository("");
        let mut words =
            line.split(' ').map(|word| word.replace("$REPOSITORY/", &root.to_string_lossy()));
        let program = words.next().unwrap();
        let mut command = Command::new(&program);
        if program == "clang" {
            command.args([
                &format!("--target={}", toolchain::TRIPLE),
                "-mcpu=cortex-a8",
                "-mfpu=neon",
            ]);
        }
        let ours = [cortune(), llvm_tool("clang").unwrap()]
            .map(|tool| tool.parent().map(Path::to_owned).unwrap());
        let inherited = env::var_os("PATH").unwrap();
        let path = env::join_paths(ours.into_iter().chain(env::split_paths(&inherited))).unwrap();
        command
            .args(words)
            .env("PATH", path)
            .env("CORTUNE_WRITABLE", self.path(NOTES))
            .env_remove("CC")
            .env_remove("CXX")
            .current_dir(&self.0);
        // Tests that were started in a shell's background would hand on an ignored Ctrl-C.
        // SAFETY: `signal` may be called between `fork` and `exec`.
        unsafe {
            command.pre_exec(|| {
                libc::signal(libc::SIGINT, libc::SIG_DFL);
                Ok(())
            });
        }
        command
    }

    /// Runs a command that must succeed, and returns its output.
    #[track_caller]
    pub fn run(&self, line: &str) -> String {
        match output_of(&mut self.command(line)) {
            Ok(output) => output,
            Err(error) => panic!("{line}: {error:#}"),
        }
    }

    /// Runs a command that must fail, and returns what it has said.
    #[track_caller]
    pub fn error_of(&self, line: &str) -> String {
        format!("{:#}", output_of(&mut self.command(line)).expect_err(line))
    }

    /// Runs an ARM program.
    #[track_caller]
    pub fn execute(&self, program: &str) -> String {
        self.run(&format!("cortune run --no-model -- ./{program}"))
    }
}

/// The instructions of one function in assembly.
pub fn body_of<'a>(assembly: &'a str, function: &str) -> &'a str {
    let (_, rest) = assembly.split_once(&format!("\n{function}:")).unwrap();
    rest.split_once(".Lfunc_end").unwrap().0
}

pub fn uses_neon(assembly: &str, function: &str) -> bool {
    body_of(assembly, function).contains("vld")
}
