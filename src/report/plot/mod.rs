//! Plots as inline SVG, which take their colours from the page and so follow its light or dark.
//!
//! A series is one path, and dots that fall on each other are drawn once. So a plot's size is
//! bounded by its area, whatever the number of points.
//!
//! ```
//! use cortune::report::plot::{Axis, Colour, Plot};
//!
//! let costs = [(1.0, 9.0), (10.0, 4.0), (100.0, 6.0)];
//! let x = Axis::logarithmic("Threshold", costs.map(|(x, _)| x));
//! let y = Axis::linear("Cost", costs.map(|(_, y)| y));
//! let html = Plot::wide("Cost by threshold", x, y).line("measured", Colour::Main, costs);
//! assert!(html.to_string().starts_with("<figure>"));
//! ```

mod axis;
mod density;

use std::collections::BTreeSet;

use askama::Template;
use askama::filters::HtmlSafe;

pub use self::axis::Axis;
pub use self::density::Sample;

const WIDE: i32 = 1000;
const NARROW: i32 = 500;
const HEIGHT: i32 = 320;
const LEFT: i32 = 68;
const RIGHT: i32 = 16;
const TOP: i32 = 12;
const BOTTOM: i32 = 48;
/// Dots closer than this many pixels are drawn as one.
const DOT_GRID: i32 = 2;
/// The heights at which a violin's width is worked out.
const VIOLIN_STEPS: u32 = 80;
/// Half the width of the widest part of a violin, where violins stand 1 apart.
const VIOLIN_REACH: f64 = 0.42;
/// More violins than this need a wide plot.
const NARROW_VIOLINS: usize = 5;

/// A position in the data's own units.
pub type Point = (f64, f64);

/// A colour of the page.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Colour {
    Main,
    Good,
    Bad,
    Warn,
    Faint,
}

impl Colour {
    fn class(self) -> &'static str {
        match self {
            Self::Main => "main",
            Self::Good => "good",
            Self::Bad => "bad",
            Self::Warn => "warn",
            Self::Faint => "faint",
        }
    }
}

struct Shape {
    kind: &'static str,
    colour: Colour,
    label: String,
    path: String,
}

/// An entry of the legend.
struct Key {
    symbol: char,
    colour: Colour,
    label: String,
}

struct Tick {
    place: i32,
    label: String,
}

/// A `<figure>` for a page that extends `page.html`. Later series are drawn over earlier ones.
#[derive(Template)]
#[template(path = "plot.html")]
pub struct Plot {
    title: String,
    width: i32,
    x: Axis,
    y: Axis,
    shapes: Vec<Shape>,
    legend: Vec<Key>,
}

impl HtmlSafe for Plot {}

impl Plot {
    /// An empty plot for the page's whole width. Screen readers say the title.
    pub fn wide(title: impl Into<String>, x: Axis, y: Axis) -> Self {
        Self { title: title.into(), width: WIDE, x, y, shapes: Vec::new(), legend: Vec::new() }
    }

    /// An empty plot for half the page's width.
    pub fn narrow(title: impl Into<String>, x: Axis, y: Axis) -> Self {
        Self { width: NARROW, ..Self::wide(title, x, y) }
    }

    /// A violin for each named group of values, with its quartiles and median.
    pub fn violins(title: &str, x_title: &str, y: Axis, groups: &[(String, Vec<f64>)]) -> Self {
        let x = Axis::named(x_title, groups.iter().map(|(name, _)| name.clone()).collect());
        let empty = if groups.len() > NARROW_VIOLINS { Self::wide } else { Self::narrow };
        let mut plot = empty(title.to_owned(), x, y);
        for (place, (name, values)) in groups.iter().enumerate() {
            if let Some(sample) = Sample::new(values.iter().map(|&value| plot.y.scaled(value))) {
                plot.add_violin(place as f64, &format!("{name}: {} values", values.len()), &sample);
            }
        }
        plot
    }

    /// Adds a cloud of small dots.
    pub fn dots(
        self,
        label: &str,
        colour: Colour,
        points: impl IntoIterator<Item = Point>,
    ) -> Self {
        let snap = |(x, y)| (x - x % DOT_GRID, y - y % DOT_GRID);
        let path = spots(self.pixels(points).map(snap));
        self.with("dots", '●', colour, label, path)
    }

    /// Adds large dots.
    pub fn marks(
        self,
        label: &str,
        colour: Colour,
        points: impl IntoIterator<Item = Point>,
    ) -> Self {
        let path = spots(self.pixels(points));
        self.with("marks", '●', colour, label, path)
    }

    /// Adds a line through the points.
    pub fn line(
        self,
        label: &str,
        colour: Colour,
        points: impl IntoIterator<Item = Point>,
    ) -> Self {
        let path = polyline(self.pixels(points));
        self.with("line", '━', colour, label, path)
    }

    /// Adds a line that keeps each point's height until the next.
    pub fn steps(self, label: &str, colour: Colour, points: &[Point]) -> Self {
        let corners = points.windows(2).flat_map(|pair| [(pair[1].0, pair[0].1), pair[1]]);
        self.line(label, colour, points.first().copied().into_iter().chain(corners))
    }

    /// Adds a dashed line across the plot.
    pub fn level(self, label: &str, height: f64) -> Self {
        let path = format!("M{LEFT} {}H{}", self.row(self.y.scaled(height)), self.width - RIGHT);
        self.with("level", '┅', Colour::Faint, label, path)
    }

    fn with(
        mut self,
        kind: &'static str,
        symbol: char,
        colour: Colour,
        label: &str,
        path: String,
    ) -> Self {
        if !path.is_empty() {
            self.legend.push(Key { symbol, colour, label: label.to_owned() });
            self.shapes.push(Shape { kind, colour, label: label.to_owned(), path });
        }
        self
    }

    fn add_violin(&mut self, place: f64, label: &str, sample: &Sample) {
        let (floor, ceiling) = self.y.range().into_inner();
        let [low, lower, median, upper, high] =
            [0.0, 0.25, 0.5, 0.75, 1.0].map(|share| sample.quantile(share).clamp(floor, ceiling));
        // A kernel narrower than a step would fall between two of them.
        let bandwidth = sample.bandwidth().max((ceiling - floor) / f64::from(VIOLIN_STEPS));
        let height = |step| low + (high - low) * f64::from(step) / f64::from(VIOLIN_STEPS);
        let heights = (0..=VIOLIN_STEPS).map(height);
        let profile: Vec<_> = heights.map(|at| (sample.density(at, bandwidth), at)).collect();
        let widest = profile.iter().map(|(density, _)| *density).fold(f64::MIN_POSITIVE, f64::max);

        let pixel = |offset: f64, height| (self.column(place + offset), self.row(height));
        let edge = |reach: f64| {
            profile.iter().map(move |&(density, height)| pixel(reach * density / widest, height))
        };
        let parts = [
            ("area", polyline(edge(VIOLIN_REACH).chain(edge(-VIOLIN_REACH).rev())) + "Z"),
            ("stem", polyline([pixel(0.0, lower), pixel(0.0, upper)].into_iter())),
            ("marks", spots([pixel(0.0, median)].into_iter())),
        ];
        let shape = |(kind, path)| Shape { kind, colour: Colour::Main, label: label.into(), path };
        self.shapes.extend(parts.map(shape));
    }

    fn column(&self, scaled: f64) -> i32 {
        LEFT + (self.x.share(scaled) * f64::from(self.width - LEFT - RIGHT)).round() as i32
    }

    fn row(&self, scaled: f64) -> i32 {
        HEIGHT - BOTTOM - (self.y.share(scaled) * f64::from(HEIGHT - TOP - BOTTOM)).round() as i32
    }

    fn pixels(&self, points: impl IntoIterator<Item = Point>) -> impl Iterator<Item = (i32, i32)> {
        let scaled = points.into_iter().map(|(x, y)| (self.x.scaled(x), self.y.scaled(y)));
        let drawable = scaled.filter(|(x, y)| !x.is_nan() && !y.is_nan());
        drawable.map(|(x, y)| (self.column(x), self.row(y)))
    }

    fn x_ticks(&self) -> impl Iterator<Item = Tick> {
        self.x.ticks().into_iter().map(|(value, label)| Tick { place: self.column(value), label })
    }

    fn y_ticks(&self) -> impl Iterator<Item = Tick> {
        self.y.ticks().into_iter().map(|(value, label)| Tick { place: self.row(value), label })
    }
}

/// Strokes of no length, which round caps turn into dots.
fn spots(pixels: impl Iterator<Item = (i32, i32)>) -> String {
    let distinct: BTreeSet<_> = pixels.collect();
    distinct.iter().map(|(x, y)| format!("M{x} {y}h0")).collect()
}

fn polyline(pixels: impl Iterator<Item = (i32, i32)>) -> String {
    let mut pixels: Vec<_> = pixels.collect();
    pixels.dedup();
    let segment = |(index, (x, y))| format!("{}{x} {y}", if index == 0 { 'M' } else { 'L' });
    pixels.into_iter().enumerate().map(segment).collect()
}
