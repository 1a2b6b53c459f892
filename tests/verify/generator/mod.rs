//! Writes random loops in C that are free of undefined behaviour.
//!
//! A loop keeps mostly to one element type and to the idioms of signal and image code, so that most
//! loops can be vectorised. `harness.c` supplies their data.

mod dice;
mod expressions;
mod idioms;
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

/// A C file with the loops of the given numbers. A loop depends on nothing but its number.
pub fn file(numbers: impl Iterator<Item = u64> + Clone) -> String {
    let mut text = format!(
        "#include \"harness.h\"\n\n\
         _Static_assert(MOST_TRIPS == {MOST_TRIPS} && MOST_INNER_TRIPS == {MOST_INNER_TRIPS}, \"\");\n"
    );
    text.extend(numbers.clone().map(|number| Loop::new(number).write()));
    text += "\nconst struct loop loops[] = {\n";
    text.extend(numbers.map(|number| format!("  {{\"loop_{number}\", run_{number}}},\n")));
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
    /// Whether statements are being written inside the loop over `k`.
    in_taps: bool,
    scalars: Vec<Value>,
    /// Variables that outlive the loop, with their first values.
    results: Vec<(Value, String)>,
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
            theme: dice.weighted(&TYPES),
            nest: dice.weighted(&[(76, Nest::Single), (10, Nest::Rows), (14, Nest::Taps)]),
            counting,
            restrict_percent: dice.pick(&[0, 0, 50, 100, 100]),
            walks: counting == Counting::Remaining || dice.percent(10),
            dice,
            streams: Vec::new(),
            readable: Vec::new(),
            temporaries: Vec::new(),
            in_taps: false,
            scalars: Vec::new(),
            results: Vec::new(),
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

    /// The loop's function, and the function that runs one trial of it.
    fn write(mut self) -> String {
        self.statements();
        let mut lines = self.main_loop();
        if self.nest == Nest::Rows {
            let header = format!("for (int y = 0; y < {}; y++) {{", self.inner_trips);
            lines = [vec![header], indented(lines), vec!["}".to_owned()]].concat();
        }

        let mut parameters = Vec::new();
        let mut arguments = Vec::new();
        let mut before: Vec<_> = self.streams.iter().map(Stream::allocation).collect();
        let mut after = Vec::new();
        for stream in &self.streams {
            parameters.extend(stream.parameter());
            arguments.extend(stream.parameter().map(|_| stream.name.clone()));
        }
        for Value { text, ty, .. } in &self.scalars {
            parameters.push(format!("{ty} {text}"));
            arguments.push(text.clone());
            before.push(format!("{ty} {text} = *(const {ty} *)scalar({ty:?});"));
        }
        for (Value { text, ty, .. }, first) in &self.results {
            parameters.push(format!("{ty} *restrict {text}_out"));
            arguments.push(format!("&{text}"));
            lines.insert(0, format!("{ty} {text} = {first};"));
            lines.push(format!("*{text}_out = {text};"));
            before.push(format!("{ty} {text};"));
            after.push(format!("record({ty:?}, &{text});"));
        }

        let number = self.number;
        parameters.push("int n, int m".to_owned());
        arguments.push("n, m".to_owned());
        let trial =
            [before, vec![format!("loop_{number}({});", arguments.join(", "))], after].concat();
        let declarations: String =
            self.streams.iter().filter_map(Stream::declaration).map(|line| line + "\n").collect();
        format!(
            "\n{declarations}__attribute__((noinline)) void loop_{number}({}) {{\n{}\n}}\n\n\
             __attribute__((optnone)) static void run_{number}(int n, int m) {{\n{}\n}}\n",
            parameters.join(", "),
            indented(lines).join("\n"),
            indented(trial).join("\n"),
        )
    }
}

fn indented(lines: Vec<String>) -> Vec<String> {
    lines.into_iter().map(|line| format!("  {line}")).collect()
}
