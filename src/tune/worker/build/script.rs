//! A build as the user makes it, by `cortune cc`, in the words of the shell.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::Result;

use super::plan;
use crate::compile::FLAGS_VARIABLE;
use crate::compile::toolchain::llvm_tool;
use crate::config::Pipeline;
use crate::config::board::Board;
use crate::config::experiment::Program;
use crate::tune::worker::run::{EXECUTABLE, PROGRAM_NAME};

pub const SCRIPT_FILE: &str = "reproduce.sh";
const PIPELINE_FILE: &str = "pipeline.yaml";
/// The variable that names a folder in which a project's build is done and left.
pub const KEEP_VARIABLE: &str = "CORTUNE_KEEP";
/// The variable that names a folder to build from, in place of the project's own.
pub const SNAPSHOT_VARIABLE: &str = "CORTUNE_SNAPSHOT";
/// The copy of the project in that folder.
pub const COPY: &str = "copy";
/// If that folder has this one, each call of the compiler leaves a file in it, with the driver's
/// name, the working folder and the arguments, each ended by a zero byte.
pub const CALLS: &str = "calls";
/// Binary tools that understand ARM objects and bitcode.
const TOOLS: [(&str, &str); 4] =
    [("AR", "llvm-ar"), ("NM", "llvm-nm"), ("RANLIB", "llvm-ranlib"), ("STRIP", "llvm-strip")];

/// Writes the pipeline into `folder`, and a script that builds the program there and then does
/// `more`. `$CORTUNE` can name the driver.
pub fn write(
    folder: &Path,
    program: &Program,
    pipeline: &Pipeline,
    board: &Board,
    more: &[String],
) -> Result<()> {
    let start = [
        "#!/bin/sh",
        "set -e",
        &format!("unset {FLAGS_VARIABLE}"),
        r#"here=$(cd "$(dirname "$0")" && pwd)"#,
        r#"cortune=$(command -v "${CORTUNE:-cortune}") || {"#,
        r#"  echo "cortune is not on the PATH; set CORTUNE to its file" >&2; exit 127; }"#,
        r#"cortune=$(realpath "$cortune")"#,
    ];
    let build = match &program.build {
        Some(command) => by_command(program, command, board)?,
        None => from_sources(program, board),
    };
    let script = folder.join(SCRIPT_FILE);
    fs::write(folder.join(PIPELINE_FILE), serde_yaml::to_string(pipeline)?)?;
    fs::write(&script, [&start.map(String::from), &build[..], more].concat().join("\n") + "\n")?;
    Ok(fs::set_permissions(script, Permissions::from_mode(EXECUTABLE))?)
}

/// Tells the user how to build a program with a pipeline's file, just as it was measured.
pub fn instructions(program: &Program, board: &Board, pipeline: &Path) -> Result<String> {
    let is_here = program.build.is_none() && program.folder == std::env::current_dir()?;
    let pipeline = if is_here { pipeline.to_owned() } else { std::path::absolute(pipeline)? };
    let driver = format!("cortune cc --pipeline={}", quote(pipeline));
    if program.build.is_some() {
        let flags = quote_all(&[plan::target_flags(board), program.flags.clone()].concat());
        return Ok(format!(
            "Build with this as $CC, and with c++ for cc as $CXX:\n  {driver} {flags}"
        ));
    }
    let move_there =
        if is_here { String::new() } else { format!("cd {} && ", quote(&program.folder)) };
    let arguments = quote_all(&plan::arguments(program, board));
    Ok(format!("Build with:\n  {move_there}{driver} {arguments}"))
}

fn from_sources(program: &Program, board: &Board) -> Vec<String> {
    let arguments = quote_all(&plan::arguments(program, board));
    vec![
        format!("cd {}", quote(&program.folder)),
        format!(
            r#""$cortune" cc --pipeline="$here/{PIPELINE_FILE}" {arguments} -o "$here/{PROGRAM_NAME}""#
        ),
    ]
}

fn by_command(program: &Program, command: &str, board: &Board) -> Result<Vec<String>> {
    let binary = quote(Path::new(".").join(program.binary.as_deref().unwrap_or("a.out".as_ref())));
    let mut lines = vec![
        format!("work=${{{KEEP_VARIABLE}:-$(mktemp -d)}}"),
        format!(r#"[ -n "${KEEP_VARIABLE}" ] || trap 'rm -rf "$work"' EXIT"#),
        format!(r#"ln -sf "$cortune" "$work/cortune" && cp "$here/{PIPELINE_FILE}" "$work""#),
        format!(r#"printf '%s\n' {} >"$work/cc""#, quote(compiler(program, board))),
        r#"chmod +x "$work/cc" && cp "$work/cc" "$work/c++""#.to_owned(),
        r#"export CC="$work/cc" CXX="$work/c++""#.to_owned(),
    ];
    for (variable, tool) in TOOLS {
        // CMake heeds no variable, but looks beside the compiler.
        let (path, link) = (quote(llvm_tool(tool)?), format!(r#""$work/{tool}""#));
        lines.push(format!("ln -sf {path} {link} && export {variable}={link}"));
    }
    lines.extend([
        format!("project={}", quote(&program.folder)),
        format!(
            r#"cp -a "${{{SNAPSHOT_VARIABLE}:-$project}}"/. "$work/{COPY}" && cd "$work/{COPY}""#
        ),
        "# What an earlier build has left must not count as up to date.".to_owned(),
        "chmod -R u+w .".to_owned(),
        r"find . -type f -regex '.*\.\(c\|cc\|cpp\|cxx\|C\)' -exec touch {} +".to_owned(),
        "# Links and absolute paths still lead to the originals, so all else is read-only."
            .to_owned(),
        format!(r#""$cortune" contain -- "$work" {}"#, quote(format!("rm -f {binary}\n{command}"))),
        format!(r#"cp {binary} "$here/{PROGRAM_NAME}""#),
    ]);
    Ok(lines)
}

/// The script that a project gets as `$CC` and `$CXX`.
fn compiler(program: &Program, board: &Board) -> String {
    // The program must not depend on where the copy is, as it would by __FILE__.
    let map = format!(r#"-ffile-prefix-map="$work/{COPY}"={}"#, quote(&program.folder));
    let (target, flags) = (quote_all(&plan::target_flags(board)), quote_all(&program.flags));
    [
        "#!/bin/sh".to_owned(),
        "work=${0%/*} driver=${0##*/}".to_owned(),
        format!(r#"set -- {target} {map} "$@" {flags}"#),
        format!(
            r#"[ ! -d "$work/{CALLS}" ] || printf '%s\0' "$driver" "$(pwd -P)" "$@" >"$(mktemp -p "$work/{CALLS}")""#
        ),
        format!(r#"exec "$work/cortune" "$driver" --pipeline="$work/{PIPELINE_FILE}" "$@""#),
    ]
    .join("\n")
}

/// One word for the shell.
pub fn quote(word: impl AsRef<OsStr>) -> String {
    let word = word.as_ref().to_string_lossy().replace('\0', "");
    shlex::try_quote(&word).expect("only a zero byte cannot be quoted").into_owned()
}

fn quote_all(words: &[String]) -> String {
    words.iter().map(quote).collect::<Vec<_>>().join(" ")
}
