//! Compiles `llvm-passes/` once, into both the plugin and the driver.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::{env, fs, thread};

use xxhash_rust::xxh3::xxh3_64;

/// Sources that use this macro embed files from `configs/cores` or `configs/rules`.
const CONFIGS_MACRO: &str = "\nCORTUNE_EMBED_CONFIG";
const COMMON_HEADER: &str = "llvm-passes/support/Precompiled.h";

fn main() {
    let root = PathBuf::from(variable("CARGO_MANIFEST_DIR"));
    let out = PathBuf::from(variable("OUT_DIR"));
    println!("cargo::rerun-if-changed=llvm-passes");
    println!("cargo::rerun-if-changed=configs");
    println!("cargo::rustc-env=CORTUNE_LLVM_BIN={}", llvm_config("--bindir"));

    let passes = root.join("llvm-passes");
    let compiler = Compiler::new(&root, &out);
    let (shim, plugin): (Vec<_>, Vec<_>) = files(&passes, "**/*.cpp")
        .into_iter()
        .partition(|path| path.starts_with(passes.join("shim")));
    compiler.compile_stale(plugin.iter().chain(&shim));

    compiler.link_plugin(&plugin, &out.join("libcortune.so"));
    // Machine passes register themselves from static constructors, which only a whole archive keeps.
    cc::Build::new()
        .cpp(true)
        .objects(plugin.iter().chain(&shim).map(|source| compiler.object(source)))
        .link_lib_modifier("+whole-archive")
        .compile("cortune_passes");
    // Most commands call few of the LLVM functions that the passes import.
    println!("cargo::rustc-link-arg-bins=-Wl,-z,lazy");
    // The system's loader does not look for an LLVM in /opt or in a home folder.
    let libraries = llvm_config("--libdir");
    if !libraries.starts_with("/usr/lib") {
        println!("cargo::rustc-link-arg=-Wl,-rpath,{libraries}");
    }
    bind_shim(&passes, &out.join("shim.rs"));
    build_executor(&root, &out.join("executor"));
    build_library(&root, "plugin.rs", &out.join("libcortune_tracer.so"));
    build_library(&root, "preload.rs", &out.join("libcortune_preload.so"));
}

/// The emulator's libraries are crates of their own, which a package can hold only as plain files.
fn build_library(root: &Path, source: &str, output: &Path) {
    println!("cargo::rerun-if-changed=src/target/tracer");
    println!("cargo::rerun-if-changed=src/target/protocol.rs");
    run(Command::new(variable("RUSTC"))
        .args(["--edition=2024", "--crate-type=cdylib"])
        .args(["-Copt-level=3", "-Cpanic=abort", "-Cstrip=symbols", "-Ccodegen-units=1"])
        .arg(root.join("src/target/tracer").join(source))
        .arg("-o")
        .arg(output));
}

/// The host's executor is built in, so that the first `cortune jit` starts as fast as any other.
fn build_executor(root: &Path, output: &Path) {
    println!("cargo::rerun-if-changed=src/tier/executor/executor.c");
    println!("cargo::rerun-if-changed=src/tier/executor/symbols.def");
    println!("cargo::rerun-if-changed=src/tier/executor/flags.txt");
    run(Command::new(Path::new(&llvm_config("--bindir")).join("clang"))
        .current_dir(root.join("src/tier/executor"))
        .args(["executor.c", "@flags.txt", "-o"])
        .arg(output));
}

/// The C++ compiler, with a folder of objects that all cargo profiles share.
struct Compiler {
    tool: cc::Tool,
    root: PathBuf,
    objects: PathBuf,
    _lock: fs::File,
}

impl Compiler {
    fn new(root: &Path, out: &Path) -> Self {
        let mut build = cc::Build::new();
        if env::var_os("CXX").is_none() {
            build.compiler(Path::new(&llvm_config("--bindir")).join("clang++"));
        }
        build
            .cpp(true)
            .cargo_metadata(false)
            .no_default_flags(true)
            .inherit_rustflags(false)
            .warnings(false);
        build.flags(llvm_config("--cxxflags").split_whitespace());
        build.flags(["-std=c++20", "-O2", "-fPIC", "-fno-rtti", "-fvisibility=hidden"]);
        build.include(root.join("llvm-passes"));
        let tool = build.get_compiler();

        // OUT_DIR is TARGET/PROFILE/build/PACKAGE/out.
        let target = out.ancestors().nth(4).unwrap_or(out);
        let identity = format!("{:?} {:?} {}", tool.path(), tool.args(), llvm_config("--version"));
        let objects = target.join(format!("llvm-passes/{:016x}", xxh3_64(identity.as_bytes())));
        fs::create_dir_all(&objects).expect("the target folder is writable");
        let lock = fs::File::create(objects.join("lock")).expect("the target folder is writable");
        lock.lock().expect("the target folder supports locks");
        Self { tool, root: root.to_owned(), objects, _lock: lock }
    }

    fn object(&self, source: &Path) -> PathBuf {
        let relative = source.strip_prefix(&self.root).expect("sources lie in the package");
        self.objects.join(relative.with_extension("o").to_string_lossy().replace('/', "-"))
    }

    fn compile_stale<'a>(&self, sources: impl Iterator<Item = &'a PathBuf> + Send) {
        let header = self.precompile_header();
        let queue = Mutex::new(sources);
        let next = || queue.lock().expect("no thread panics while it holds the queue").next();
        thread::scope(|scope| {
            for _ in 0..variable("NUM_JOBS").parse().unwrap_or(1) {
                scope.spawn(|| {
                    while let Some(source) = next() {
                        self.compile_if_stale(source, header.as_deref());
                    }
                });
            }
        });
    }

    fn precompile_header(&self) -> Option<PathBuf> {
        if !self.tool.is_like_clang() {
            return None;
        }
        let output = self.objects.join("Precompiled.pch");
        if is_stale(&output, &[]) {
            let mut command = self.tool.to_command();
            command.args([
                "-xc++-header",
                "-fpch-instantiate-templates",
                "-Xclang",
                "-fno-pch-timestamp",
                "-Xclang",
                "-sys-header-deps",
            ]);
            compile(command, &self.root.join(COMMON_HEADER), &output);
        }
        Some(output)
    }

    fn compile_if_stale(&self, source: &Path, header: Option<&Path>) {
        let mut command = self.tool.to_command();
        let mut unlisted_inputs = Vec::new();
        if let Some(header) = header {
            command.arg("-include-pch").arg(header);
            unlisted_inputs.push(header.to_owned());
        } else {
            command.arg("-include").arg(self.root.join(COMMON_HEADER));
        }
        if fs::read_to_string(source).expect("sources are text").contains(CONFIGS_MACRO) {
            let configs = self.root.join("configs");
            command.arg(format!("-DCORTUNE_CONFIGS=\"{}\"", configs.display()));
            unlisted_inputs.extend(files(&configs, "cores/*"));
            unlisted_inputs.extend(files(&configs, "rules/*"));
        }
        let object = self.object(source);
        if is_stale(&object, &unlisted_inputs) {
            compile(command, source, &object);
        }
    }

    fn link_plugin(&self, sources: &[PathBuf], plugin: &Path) {
        let objects = sources.iter().map(|source| self.object(source));
        run(self
            .tool
            .to_command()
            .args(["-shared", "-o"])
            .arg(plugin)
            .args(objects)
            .arg("-lstdc++"));
        let hash = xxh3_64(&fs::read(plugin).expect("the plugin was just linked"));
        println!("cargo::rustc-env=CORTUNE_PLUGIN_HASH={hash:016x}");
    }
}

fn compile(mut command: Command, source: &Path, output: &Path) {
    command.args(["-MMD", "-MT", "output", "-MF"]).arg(output.with_extension("d"));
    run(command.arg("-c").arg(source).arg("-o").arg(output));
}

/// Whether `output` is older than a file that the compiler listed as its input, or one of `others`.
fn is_stale(output: &Path, others: &[PathBuf]) -> bool {
    // A package's headers arrive with old modification times.
    let modified = |path: &Path| path.metadata().ok().map(|file| (file.ctime(), file.ctime_nsec()));
    let (Some(built), Ok(rule)) =
        (modified(output), fs::read_to_string(output.with_extension("d")))
    else {
        return true;
    };
    let rule = rule.replace("\\\n", " ").replace("\\ ", "\0");
    let listed = rule.split_whitespace().skip(1).map(|name| PathBuf::from(name.replace('\0', " ")));
    let mut inputs = listed.chain(others.iter().cloned());
    inputs.any(|input| modified(&input).is_none_or(|changed| changed > built))
}

fn bind_shim(passes: &Path, output: &Path) {
    bindgen::builder()
        .header(passes.join("shim/jit/Jit.h").to_string_lossy())
        .clang_arg(format!("-I{}", passes.display()))
        .clang_arg(format!("-I{}", llvm_config("--includedir")))
        .allowlist_item("[cC]ortune.*")
        .blocklist_type("LLVM.*")
        .layout_tests(false)
        .derive_default(true)
        .formatter(bindgen::Formatter::None)
        .generate()
        .expect("the shim's header is valid C")
        .write_to_file(output)
        .expect("OUT_DIR is writable");
}

fn files(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let folder = glob::Pattern::escape(&folder.to_string_lossy());
    glob::glob(&format!("{folder}/{pattern}")).expect("the pattern is valid").flatten().collect()
}

fn llvm_config(option: &str) -> String {
    run(Command::new(variable("DEP_LLVM_22_CONFIG_PATH")).arg(option)).trim().to_owned()
}

fn run(command: &mut Command) -> String {
    let program = command.get_program().display().to_string();
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {program}: {error}"));
    assert!(
        output.status.success(),
        "{program} failed:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8_lossy(&output.stdout).into_owned()
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"))
}
