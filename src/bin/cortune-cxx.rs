//! `cortune c++` as a single word, for tools that take no arguments in a compiler's name.

#[path = "common/forward.rs"]
mod forward;

fn main() -> std::process::ExitCode {
    forward::to("c++")
}
