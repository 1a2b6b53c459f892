//! Writes random loops in C that are free of undefined behaviour.
//!
//! A loop keeps mostly to one element type and to the idioms of signal and image code, so that most
//! loops can be vectorised. `harness.c` supplies their data.

pub mod dice;
mod expressions;
mod idioms;
pub mod shapes;
mod statements;
mod stream;
mod value;

use dice::Dice;
use stream::{Dimension, Spelling, Stream};
use value::Type::{self, *};
use value::Value;

/// These two repeat `harness.h`, and each file asserts that they agree.
const MOST_TRIPS: i128 = 1300;
const MOST_INNER_TRIPS: i128 = 20;

const TYPES: [(u32, Type); 10] = [
    (6, I8),
    (22, U8),
    (18, I16),
    (8, U16),
    (9, I32),
    (8, U32),
    (2, I64),
    (2, U64),
    (22, F32),
    (3, F64),
];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Language {
    C,
    Cxx,
    Rust,
}

/// The source of a program that prints one line for each of its cases.
pub struct Sources {
    /// The trials, and the cases that are written in C.
    pub c: String,
    /// The cases in another language.
    pub foreign: Option<(Language, String)>,
}

/// The loops of the given numbers. A loop depends on nothing but its number.
pub fn loops(numbers: &[u64]) -> Sources {
    let write = |number: &u64| {
        let mut case = Loop::new(*number);
        case.write();
        case
    };
    Sources { c: c_file(&numbers.iter().map(write).collect::<Vec<_>>(), true), foreign: None }
}

fn c_file(cases: &[Loop], holds_definitions: bool) -> String {
    let mut text = format!(
        "#include \"harness.h\"\n\n\
         _Static_assert(MOST_TRIPS == {MOST_TRIPS} && MOST_INNER_TRIPS == {MOST_INNER_TRIPS}, \"\");\n"
    );
    for case in cases {
        text += &if holds_definitions { case.definition() } else { case.signature() + ";\n" };
        text += &case.trial();
    }
    text += "\nconst struct loop loops[] = {\n";
    for case in cases {
        let Loop { number, most_trips, zeros_are_alike, .. } = case;
        let (title, alike) = (case.title(), u8::from(*zeros_are_alike));
        text += &format!("  {{\"{title}\", run_{number}, {most_trips}, {alike}}},\n");
    }
    text + "  {0},\n};\n"
}

/// What surrounds the loop over `i`, or lies inside it.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Nest {
    Single,
    /// An outer loop over `y`.
    Rows,
    /// An inner reduction over `k`.
    Taps,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Counting {
    Up(&'static str),
    Down,
    /// `while (left--)` and its like, in which pointers walk.
    Remaining,
}

/// One loop while it is being written.
struct Loop {
    number: u64,
    family: &'static str,
    /// These two are for `struct loop` of `harness.h`.
    most_trips: u32,
    zeros_are_alike: bool,
    /// Overrules how many states, operations or statements a form would choose.
    size: Option<u32>,
    dice: Dice,
    /// The type of most of its elements.
    theme: Type,
    nest: Nest,
    counting: Counting,
    /// `n` and `m`, or constants.
    trips: String,
    inner_trips: String,
    restrict_percent: u32,
    walks: bool,
    streams: Vec<Stream>,
    /// The streams that loads may choose, and the temporaries in scope.
    readable: Vec<usize>,
    temporaries: Vec<Value>,
    /// If there are any, expressions are made of these and load nothing else.
    operands: Vec<Value>,
    /// Whether statements are being written inside the loop over `k`.
    in_taps: bool,
    scalars: Vec<Value>,
    /// Variables that outlive the loop, with their first values.
    results: Vec<(Value, String)>,
    /// Further parameters, each with its argument.
    parameters: Vec<(String, String)>,
    /// What stands before the function, and what the trial does before and after calling it.
    declarations: Vec<String>,
    preparation: Vec<String>,
    inspection: Vec<String>,
    body: Vec<String>,
    names: u32,
}

impl Loop {
    fn new(number: u64) -> Self {
        let mut dice = Dice::new(number);
        let counting = dice.weighted(&[
            (50, Counting::Up("int")),
            (12, Counting::Up("size_t")),
            (6, Counting::Up("unsigned")),
            (2, Counting::Up("uint16_t")),
            (2, Counting::Up("int64_t")),
            (8, Counting::Down),
            (20, Counting::Remaining),
        ]);
        let mut count = |variable: &str, percent, constants: &[i32]| {
            if dice.percent(percent) {
                dice.pick(constants).to_string()
            } else {
                variable.to_owned()
            }
        };
        Self {
            trips: count("n", 12, &[3, 4, 8, 15, 16, 17, 24, 32, 64, 100, 256, 1000]),
            inner_trips: count("m", 40, &[2, 3, 4, 5, 8, 16]),
            number,
            family: "loop",
            most_trips: 0,
            zeros_are_alike: false,
            size: None,
            theme: dice.weighted(&TYPES),
            nest: dice.weighted(&[(76, Nest::Single), (10, Nest::Rows), (14, Nest::Taps)]),
            counting,
            restrict_percent: dice.pick(&[0, 0, 50, 100, 100]),
            walks: counting == Counting::Remaining || dice.percent(10),
            dice,
            streams: Vec::new(),
            readable: Vec::new(),
            temporaries: Vec::new(),
            operands: Vec::new(),
            in_taps: false,
            scalars: Vec::new(),
            results: Vec::new(),
            parameters: Vec::new(),
            declarations: Vec::new(),
            preparation: Vec::new(),
            inspection: Vec::new(),
            body: Vec::new(),
            names: 0,
        }
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    /// Mostly the theme, and seldom of the other kind.
    fn element_type(&mut self) -> Type {
        let other = self.dice.weighted(&TYPES);
        let chance = if other.is_float() == self.theme.is_float() { 30 } else { 12 };
        if self.dice.percent(chance) { other } else { self.theme }
    }

    fn add_stream(
        &mut self,
        ty: Type,
        spelling: Spelling,
        members: i32,
        dimensions: Vec<Dimension>,
    ) -> usize {
        let name = match spelling {
            Spelling::Global | Spelling::Struct => self.name(&format!("p{}_", self.number)),
            Spelling::Index | Spelling::Walk => self.name("p"),
        };
        let is_restrict = self.dice.percent(self.restrict_percent);
        // C lets a struct overlap an array of its members' type, but not another struct.
        let has_struct = self.streams.iter().any(|stream| stream.spelling == Spelling::Struct);
        let may_overlap = !(is_restrict || spelling == Spelling::Struct && has_struct);
        let stream = Stream {
            name,
            ty,
            spelling,
            members,
            dimensions,
            is_restrict,
            may_overlap,
            is_written: false,
            offsets: None,
        };
        self.streams.push(stream);
        self.streams.len() - 1
    }

    /// A stream that moves with `i`.
    fn new_stream(&mut self, ty: Type) -> usize {
        let members =
            self.dice.weighted(&[(140, 1), (20, 2), (14, 3), (14, 4), (1, 5), (1, 6), (2, 8)]);
        let (step, is_forwards) = match self.dice.between(0..=99) {
            0..5 => (format!("({})", -members), false),
            // Over many rows, such a step would leave the harness's buffers.
            5..7 if self.nest != Nest::Rows => (format!("({members} * m)"), false),
            _ => (members.to_string(), true),
        };
        let spelling = match self.dice.between(0..=9) {
            _ if self.walks => Spelling::Walk,
            _ if !is_forwards || self.nest == Nest::Rows => Spelling::Index,
            0 => Spelling::Global,
            1..5 if members > 1 => Spelling::Struct,
            _ => Spelling::Index,
        };
        let mut dimensions = vec![self.dimension("i", &step)];
        if self.nest == Nest::Rows {
            let pitch = match self.dice.between(0..=3) {
                _ if self.walks => format!("({step} * {})", self.trips),
                0 => "0".to_owned(),
                _ => {
                    format!("({members} * {} + {})", self.trips, self.dice.pick(&[0, 0, 1, 5, 16]))
                }
            };
            dimensions.push(self.dimension("y", &pitch));
        }
        self.add_stream(ty, spelling, members, dimensions)
    }

    /// A stream that moves with `k`: coefficients, a sliding window, a row or a column.
    fn new_tap_stream(&mut self, ty: Type) -> usize {
        let (trips, taps) = (self.trips.clone(), self.inner_trips.clone());
        let steps = [
            ("0", "1"),
            ("0", "1"),
            ("1", "1"),
            ("1", "(-1)"),
            ("2", "1"),
            (&taps, "1"),
            ("1", &trips),
        ];
        let (outer, inner) = self.dice.pick(&steps);
        let mut dimensions = vec![self.dimension("k", inner)];
        if outer != "0" {
            dimensions.push(self.dimension("i", outer));
        }
        self.add_stream(ty, Spelling::Index, 1, dimensions)
    }

    fn dimension(&self, variable: &'static str, step: &str) -> Dimension {
        let count = if variable == "i" { &self.trips } else { &self.inner_trips };
        // An unsigned index must not go below zero.
        let is_unsigned = matches!(self.counting, Counting::Up("size_t" | "unsigned"));
        let needs_sign =
            variable == "i" && is_unsigned && (step.contains('-') || self.nest == Nest::Taps);
        Dimension {
            variable: if needs_sign { "(int)i" } else { variable },
            step: step.to_owned(),
            count: count.clone(),
        }
    }

    /// The lines of the loop over `i`.
    fn main_loop(&mut self) -> Vec<String> {
        let trips = self.trips.clone();
        let mut body = std::mem::take(&mut self.body);
        body.extend(self.streams.iter().filter_map(Stream::advance));
        let (mut opening, mut closing) = (Vec::new(), "}");
        match self.counting {
            Counting::Up(index) => {
                opening.push(format!("for ({index} i = 0; i < ({index}){trips}; i++) {{"))
            }
            Counting::Down => opening.push(format!("for (int i = {trips} - 1; i >= 0; i--) {{")),
            Counting::Remaining => {
                body.push("i++;".to_owned());
                opening.push(format!("int i = 0, left = {trips};"));
                opening.push(
                    self.dice
                        .pick(&["while (left--) {", "for (; left > 0; left--) {", "if (left) do {"])
                        .to_owned(),
                );
                if opening[1].starts_with("if") {
                    closing = "} while (--left);";
                }
            }
        }
        [opening, indented(body), vec![closing.to_owned()]].concat()
    }

    fn write(&mut self) {
        self.statements();
        self.body = self.main_loop();
        if self.nest == Nest::Rows {
            let header = format!("for (int y = 0; y < {}; y++) {{", self.inner_trips);
            let rows = indented(std::mem::take(&mut self.body));
            self.body = [vec![header], rows, vec!["}".to_owned()]].concat();
        }
    }

    fn title(&self) -> String {
        format!("{}_{}", self.family, self.number)
    }

    /// Each parameter in C, with its argument.
    fn interface(&self) -> Vec<(String, String)> {
        let arrays = self
            .streams
            .iter()
            .filter_map(|stream| Some((stream.parameter()?, stream.name.clone())));
        let scalars = self
            .scalars
            .iter()
            .map(|Value { text, ty, .. }| (format!("{ty} {text}"), text.clone()));
        let results = self.results.iter().map(|(Value { text, ty, .. }, _)| {
            (format!("{ty} *restrict {text}_out"), format!("&{text}"))
        });
        let counts = ["n", "m"].map(|count| (format!("int {count}"), count.to_owned()));
        arrays.chain(scalars).chain(results).chain(self.parameters.clone()).chain(counts).collect()
    }

    fn signature(&self) -> String {
        let parameters: Vec<_> = self.interface().into_iter().map(|pair| pair.0).collect();
        format!("__attribute__((noinline)) void {}({})", self.title(), parameters.join(", "))
    }

    /// The function under test.
    fn definition(&self) -> String {
        let mut lines = self.body.clone();
        for (Value { text, ty, .. }, first) in &self.results {
            lines.insert(0, format!("{ty} {text} = {first};"));
            lines.push(format!("*{text}_out = {text};"));
        }
        let globals = self.streams.iter().filter_map(Stream::declaration);
        let declarations: String =
            globals.chain(self.declarations.clone()).map(|line| line + "\n").collect();
        format!("\n{declarations}{} {{\n{}\n}}\n", self.signature(), indented(lines).join("\n"))
    }

    /// The function that runs one trial.
    fn trial(&self) -> String {
        let mut before: Vec<_> = self.streams.iter().map(Stream::allocation).collect();
        let mut after = self.inspection.clone();
        for Value { text, ty, .. } in &self.scalars {
            before.push(format!("{ty} {text} = *(const {ty} *)scalar({ty:?});"));
        }
        for (Value { text, ty, .. }, _) in &self.results {
            before.push(format!("{ty} {text};"));
            after.push(format!("record({ty:?}, &{text});"));
        }
        let arguments: Vec<_> = self.interface().into_iter().map(|pair| pair.1).collect();
        let call = format!("{}({});", self.title(), arguments.join(", "));
        format!(
            "\n__attribute__((optnone)) static void run_{}(int n, int m) {{\n{}\n}}\n",
            self.number,
            indented([before, self.preparation.clone(), vec![call], after].concat()).join("\n"),
        )
    }
}

fn indented(lines: Vec<String>) -> Vec<String> {
    lines.into_iter().map(|line| format!("  {line}")).collect()
}
