//! Control-flow graphs, expression DAGs and interference graphs as inline SVG.

use std::f64::consts::TAU;
use std::fmt::Write;

use askama::Template;

use super::layers::{self, Route};
use crate::explain::dataflow::{self, Flow};
use crate::explain::pressure::Bank;

const NODE_HEIGHT: f64 = 22.0;
const ROW_HEIGHT: f64 = 46.0;
const MARGIN: f64 = 6.0;
/// The width of a character of the labels' font.
const CHARACTER: f64 = 6.8;
const PADDING: f64 = 14.0;
const LONGEST_LABEL: usize = 26;
/// An edge that leads back runs this far to the right of those that lead on.
const BACK_SHIFT: f64 = 12.0;
/// The page's styles have so many colours.
pub const COLOURS: usize = 8;

#[derive(Template)]
#[template(path = "explain/drawing.html")]
pub struct Drawing {
    title: &'static str,
    width: i32,
    height: i32,
    /// Path data.
    edges: String,
    back_edges: String,
    nodes: Vec<Node>,
}

#[derive(Default)]
struct Node {
    x: i32,
    y: i32,
    width: i32,
    label: String,
    /// Shown after the label, or beside a dot.
    caption: String,
    class: String,
    link: Option<String>,
    /// For a dot, the side on which its caption stands.
    side: i32,
}

impl askama::filters::HtmlSafe for Drawing {}

fn abridged(text: &str) -> String {
    match text.char_indices().nth(LONGEST_LABEL) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// Each node links to the element whose identifier is `prefix` and its block's number.
pub fn control_flow(flow: &Flow, prefix: &str) -> Drawing {
    let position = |number: &usize| flow.blocks.binary_search_by_key(number, |it| it.number).ok();
    let shown = |block: &dataflow::Block| block.successors.iter().filter_map(position).collect();
    let node = |block: &dataflow::Block| Node {
        label: format!("B{}", block.number),
        caption: (block.statements.iter().find_map(|it| it.line))
            .map_or_else(String::new, |line| format!(":{line}")),
        class: if block.loop_depth > 0 { "looped" } else { "" }.to_owned(),
        link: Some(format!("#{prefix}b{}", block.number)),
        ..Node::default()
    };
    let successors: Vec<_> = flow.blocks.iter().map(shown).collect();
    layered("Control-flow graph", flow.blocks.iter().map(node).collect(), &successors)
}

pub fn expressions(dag: &[dataflow::Node]) -> Drawing {
    let node = |node: &dataflow::Node| Node {
        label: abridged(&node.label),
        caption: match node.names.as_slice() {
            [] => String::new(),
            names => format!("→ {}", abridged(&names.join(", "))),
        },
        class: if node.operands.is_empty() { "" } else { "looped" }.to_owned(),
        ..Node::default()
    };
    let operands: Vec<_> = dag.iter().map(|node| node.operands.clone()).collect();
    layered("Expression DAG", dag.iter().map(node).collect(), &operands)
}

fn layered(title: &'static str, mut nodes: Vec<Node>, successors: &[Vec<usize>]) -> Drawing {
    let width = |node: &Node| {
        let text = format!("{} {}", node.label, node.caption);
        text.trim_end().chars().count() as f64 * CHARACTER + PADDING
    };
    let widths: Vec<_> = nodes.iter().map(width).collect();
    let layout = layers::lay_out(&widths, successors);
    let top = |row: usize| MARGIN + row as f64 * ROW_HEIGHT;
    for ((node, &(x, row)), width) in nodes.iter_mut().zip(&layout.points).zip(&widths) {
        (node.x, node.y, node.width) = (x as i32, top(row) as i32, *width as i32);
    }
    let (mut edges, mut back_edges) = (String::new(), String::new());
    for Route { points, is_back } in &layout.routes {
        let (path, shift) =
            if *is_back { (&mut back_edges, BACK_SHIFT) } else { (&mut edges, 0.0) };
        let (mut x, row) = layout.points[points[0]];
        if points.len() == 1 {
            let (side, y) = (x + widths[points[0]] / 2.0, top(row) + NODE_HEIGHT - MARGIN);
            let _ = write!(path, "M{side:.0} {y}c16 8 16-18 0-10l6-5m-6 5l7 1");
            continue;
        }
        x += shift;
        let arrow = if *is_back { "m-3 6l3-6l3 6m-3-6" } else { "" };
        let _ = write!(path, "M{x:.0} {}{arrow}", top(row) + NODE_HEIGHT);
        for &point in &points[1..] {
            let is_node = point < nodes.len();
            let next = layout.points[point].0 + if is_node { shift } else { 0.0 };
            let (run, fall) = ((next - x).round(), ROW_HEIGHT - NODE_HEIGHT);
            let _ = write!(path, "c0 {0} {run} {0} {run} {fall}", fall / 2.0);
            if !is_node {
                let _ = write!(path, "v{NODE_HEIGHT}");
            }
            x += run;
        }
        path.push_str(if *is_back { "" } else { "l-3-5m3 5l3-5" });
    }
    let height = (top(layout.rows) - ROW_HEIGHT + NODE_HEIGHT + MARGIN) as i32;
    Drawing { title, width: layout.width as i32 + 1, height, edges, back_edges, nodes }
}

/// The values on a circle, each in the colour of its register.
pub fn interference(bank: &Bank) -> Drawing {
    const SPACING: f64 = 22.0;
    const SMALLEST: f64 = 50.0;
    const CAPTION: f64 = 190.0;
    let count = bank.graph.len();
    // Dots are evenly spaced in height, so that their captions never touch.
    let rows = count.div_ceil(2);
    let radius = (rows as f64 * SPACING / 2.0).max(SMALLEST);
    let (across, centre) =
        (radius.min(CAPTION / 2.0), (CAPTION + radius.min(CAPTION / 2.0), radius + MARGIN));
    let point = |index: usize| {
        let (side, row) = if index < rows { (1.0, index) } else { (-1.0, count - 1 - index) };
        let height = (row as f64 + 0.5) / rows as f64 * 2.0 - 1.0;
        let reach = (height * TAU / 6.0).cos();
        (
            (centre.0 + side * across * reach) as i32,
            (centre.1 + radius * height) as i32,
            side as i32,
        )
    };
    let (mut edges, mut nodes) = (String::new(), Vec::new());
    for (index, value) in bank.graph.iter().enumerate() {
        let (x, y, side) = point(index);
        for &other in value.neighbours.iter().filter(|&&other| other < index) {
            let _ = write!(edges, "M{x} {y}L{} {}", point(other).0, point(other).1);
        }
        nodes.push(Node {
            x,
            y,
            side,
            label: value.colour.map_or("×".to_owned(), |colour| colour.to_string()),
            caption: abridged(&value.name),
            class: value.colour.map_or("spilled".to_owned(), |it| format!("c{}", it % COLOURS)),
            ..Node::default()
        });
    }
    let (width, height) = ((2.0 * centre.0) as i32, (2.0 * centre.1) as i32);
    Drawing { title: "Interference graph", width, height, edges, back_edges: String::new(), nodes }
}
