//! Generates `docs/gallery.md`. `make gallery` writes it, and `make test` holds it to the truth.

use std::fs;
use std::path::Path;

use cortune::config::board::Board;
use cortune::config::profile::Profile;
use cortune::target::Run;
use rayon::prelude::*;

use crate::support::compiler::{Compiler, Family, Target};
use crate::support::repository;

/// A kernel, its title, and what to look for.
const EXHIBITS: [(&str, &str, &str); 6] = [
    (
        "rgb_to_gray.c",
        "RGB to grey",
        "Both use 16-bit lanes. Cortune overlaps the iterations, and prefetches.",
    ),
    (
        "mix_s16.c",
        "Saturating mix",
        "Both find `vqadd`. Cortune moves 32 bytes at a time, and stores late.",
    ),
    ("dot_s16.c", "Dot product", "The products stay at 32 bits, and `vpadal` adds them into 64."),
    ("second/argmax_s16.c", "Position of the peak", "Each lane keeps its own peak and position."),
    ("divide_u32.c", "Division", "The A8 has no divide instruction; the call becomes a product."),
    (
        "saxpy.c",
        "Scaled sum of floats",
        "NEON does the work, behind [the float guard](same-results.md#the-float-guard).",
    ),
];
const TARGET: Target = Target { cpu: "cortex-a8", thumb: false };
const ELEMENTS: u32 = 4096;
/// The difference between two runs with so many calls leaves out the set-up.
const CALLS: [u32; 2] = [2, 4];
/// A longer loop is shown by its two ends.
const MOST_INSTRUCTIONS: usize = 32;
/// How far the page's figures may drift, as with a new point release of LLVM.
const TOLERANCE: f64 = 0.05;
const FIGURE_MARK: &str = " modelled cycles an element";

const INTRODUCTION: &str = "\
# Gallery

Six loops, as clang 22 and Cortune compile them with `-O3 -mcpu=cortex-a8 -mfpu=neon -marm`. Both builds print the same checksum.
They were picked to show what Cortune does; [Benchmarks](benchmarks.md) has the method, and the gains on whole programs.

Each listing is the machine loop that takes most cycles on 4,096 elements, without its set-up and its other versions.
`make gallery` generates this page, and `make test` fails if one of its figures is off by 5%.
";

struct Build {
    checksum: Vec<u8>,
    cycles_an_element: f64,
    listing: String,
}

impl Build {
    fn new(family: Family, source: &Path) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let program = folder.path().join("program");
        let headers = format!("-I{}", repository("benches/kernels").display());
        Compiler::new(family, TARGET).with(&[headers]).build(&[source], &program).unwrap();
        let [(_, few), (output, many)] = CALLS.map(|calls| {
            let run = Run::new(&program).args([ELEMENTS, calls].map(|it| it.to_string()));
            let run = run.board(Board::for_cpu(TARGET.cpu).unwrap()).profile(calls == CALLS[1]);
            run.measure().unwrap()
        });
        assert!(output.ending.is_success(), "{}", output.account());
        let elements = f64::from(ELEMENTS * (CALLS[1] - CALLS[0]));
        Self {
            checksum: output.stdout,
            cycles_an_element: (many.cycles - few.cycles) as f64 / elements,
            listing: listing(&many.profile.unwrap()),
        }
    }

    fn section(&self, compiler: &str) -> String {
        let Self { cycles_an_element, listing, .. } = self;
        format!("\n**{compiler}**: {cycles_an_element:.2}{FIGURE_MARK}\n\n```asm\n{listing}\n```\n")
    }
}

/// The kernel's hottest innermost loop.
fn listing(profile: &Profile) -> String {
    let loops = || profile.loops.iter().filter(|found| found.function == "kernel");
    let holds_another =
        |members: &[u32]| loops().filter(|it| members.contains(&it.address)).count() > 1;
    let hottest = loops().find(|found| !holds_another(&found.members)).unwrap();
    let kernel = profile.functions.iter().filter(|function| function.name == "kernel");
    let code = kernel.flat_map(|it| &it.code).filter(|it| hottest.members.contains(&it.address));
    let mut lines: Vec<_> = code.map(|it| format!("{:x}  {}", it.address, it.text)).collect();
    if lines.len() > MOST_INSTRUCTIONS {
        let middle = MOST_INSTRUCTIONS * 3 / 4..lines.len() - MOST_INSTRUCTIONS / 8;
        let note = format!("       @ {} more instructions", middle.len());
        lines.splice(middle, [note]);
    }
    lines.join("\n")
}

/// The function `kernel`.
fn excerpt(source: &Path) -> String {
    let text = fs::read_to_string(source).unwrap();
    let functions = text.split("__attribute__((noinline)) ").skip(1);
    let kernel = functions.last().unwrap().split_once("\n}\n").unwrap().0;
    let (signature, body) = kernel.split_once("{\n").unwrap();
    format!("{} {{\n{body}\n}}", signature.split_whitespace().collect::<Vec<_>>().join(" "))
}

fn exhibit(&(file, title, remark): &(&str, &str, &str)) -> String {
    let source = repository("benches/kernels").join(file);
    let [clang, ours] = [Family::Clang, Family::Cortune].map(|it| Build::new(it, &source));
    assert_eq!(clang.checksum, ours.checksum, "{file}");
    format!(
        "\n## {title}: {:.1}x\n\n{remark} From [`{file}`](../benches/kernels/{file}).\n\n```c\n{}\n```\n{}{}",
        clang.cycles_an_element / ours.cycles_an_element,
        excerpt(&source),
        clang.section("clang"),
        ours.section("Cortune")
    )
}

fn figures(page: &str) -> Vec<f64> {
    let figure = |line: &str| line.strip_suffix(FIGURE_MARK)?.rsplit(' ').next()?.parse().ok();
    page.lines().filter_map(figure).collect()
}

fn sources(page: &str) -> Vec<&str> {
    page.split("```").filter(|block| block.starts_with("c\n")).collect()
}

#[test]
fn the_gallery_is_current() {
    let fresh = INTRODUCTION.to_owned() + &EXHIBITS.par_iter().map(exhibit).collect::<String>();
    let path = repository("docs/gallery.md");
    if std::env::var_os("UPDATE_GALLERY").is_some() {
        fs::write(&path, &fresh).unwrap();
    }
    let page = fs::read_to_string(path).unwrap();
    assert_eq!(sources(&page), sources(&fresh), "run `make gallery`");
    let (stated, found) = (figures(&page), figures(&fresh));
    assert_eq!(stated.len(), 2 * EXHIBITS.len());
    let agree = stated.iter().zip(&found).all(|(it, found)| (it / found - 1.0).abs() < TOLERANCE);
    assert!(agree, "the page has {stated:?} for {found:?}; run `make gallery`");
}
