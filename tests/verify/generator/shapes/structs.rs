//! State that lives in structs, behind pointers that the loop may change, or in the loop's body.

use super::Forms;
use super::parts::{axis, counter, emit};
use crate::generator::Loop;
use crate::generator::value::Type::{self, *};
use crate::generator::value::Value;

pub const FORMS: Forms = &[
    (3, struct_of_arrays),
    (4, stream_state),
    (4, conditional_state),
    (3, pointer_to_pointer),
    (3, locals_in_the_body),
    (2, copied_records),
    (2, passed_records),
];

impl Loop {
    /// Declares a struct with these members, and returns its type.
    pub(super) fn structure(&mut self, members: &str) -> String {
        let name = self.name(&format!("struct s{}_", self.number));
        self.declarations.push(format!("{name} {{ {members} }};"));
        name
    }

    /// A pointer to a struct that the trial makes.
    pub(super) fn object(&mut self, members: &str, values: &str) -> String {
        let ty = self.structure(members);
        self.preparation.push(format!("{ty} object = {{{values}}};"));
        let restrict = if self.dice.percent(15) { "restrict" } else { "" };
        self.parameter(format!("{ty} *{restrict}"), "&object")
    }

    /// A buffer that other pointers may reach too, and so is never `restrict`.
    pub(super) fn aliased_buffer(&mut self, ty: Type, count: &str) -> String {
        self.restrict_percent = 0;
        self.buffer(ty, count)
    }
}

fn struct_of_arrays(case: &mut Loop) {
    let types: Vec<_> = (0..case.dice.between(2..=5)).map(|_| case.element_type()).collect();
    let members: String = (0..).zip(&types).map(|(k, ty)| format!("{ty} *f{k}; ")).collect();
    let buffers: Vec<_> = types.iter().map(|ty| case.aliased_buffer(*ty, "n")).collect();
    let s = case.object(&format!("{members}int count;"), &format!("{}, n", buffers.join(", ")));
    let fields: Vec<_> =
        (0..).zip(types).map(|(k, ty)| Value::any(format!("{s}->f{k}[i]"), ty)).collect();
    case.repeat("i", format!("{s}->count"), |case| {
        for field in &fields[..case.dice.between(1..=2)] {
            case.assign(field, &fields);
        }
    });
}

/// Fields that only some iterations read or write.
fn conditional_state(case: &mut Loop) {
    let ty = case.integer_theme();
    let (marks, limit) = (case.aliased_buffer(U8, "n"), case.scalar(ty));
    let sample = case.next_input(ty);
    let s = case.object(
        &format!("{ty} limit, peak; int count, last; uint8_t *marks;"),
        &format!("{limit}, 0, m, -1, {marks}"),
    );
    case.inspection.push("record(I32, &object.count), record(I32, &object.last);".to_owned());
    case.inspection.push("record(I32, &(int){object.peak});".to_owned());
    let actions = [
        format!("{s}->count++;"),
        format!("{s}->last = i;"),
        format!("{s}->marks[i] = {sample};"),
        format!("if ({sample} > {s}->peak) {s}->peak = {sample};"),
    ];
    case.repeat("i", "n", |case| {
        case.nested(format!("if ({sample} > {s}->limit)"), |case| {
            for _ in 0..case.dice.between(1..=3) {
                emit!(case, "{}", case.dice.pick(&actions));
            }
        });
    });
}

/// A coder whose byte stores might, for all the compiler knows, change its own fields.
fn stream_state(case: &mut Loop) {
    let (bytes, table) = (case.aliased_buffer(U8, "2 * n"), case.aliased_buffer(U8, "256"));
    let (ty, seed) = (case.integer_theme(), case.scalar(U32));
    let sample = case.next_input(ty);
    let s = case.object(
        "uint8_t *out, *table; int count, used; uint32_t bits; uint8_t last;",
        &format!("{bytes}, {table}, n, 0, {seed}, m"),
    );
    case.inspection.push("record(I32, &object.used), record(U32, &object.bits);".to_owned());
    case.inspection.push("record(U8, &object.last);".to_owned());
    case.inspection.push(format!("record(I32, &(int){{object.out - (uint8_t *){bytes}}});"));
    let (bits, last) =
        (Value::any(format!("{s}->bits"), U32), Value::any(format!("{s}->last"), U8));
    let entry = Value::any(format!("{s}->table[(uint8_t){sample}]"), U8);
    let operands = [sample.clone(), sample, bits.clone(), last.clone(), entry];
    let places = [format!("{s}->out[i]"), format!("{s}->out[{s}->used++]"), format!("*{s}->out++")];
    let place = Value::any(case.dice.pick(&places), U8);
    case.repeat("i", format!("{s}->count"), |case| {
        for _ in 0..case.dice.between(1..=2) {
            let field = case.dice.pick(&[&bits, &bits, &last]);
            if case.dice.percent(50) {
                case.assign(field, &operands);
            }
            let guard = if case.dice.percent(30) {
                format!("if {}", case.test(&operands))
            } else {
                String::new()
            };
            case.nested(guard, |case| case.assign(&place, &operands));
        }
    });
}

/// The loop follows a pointer that its own stores may set, and that may be null until they do.
fn pointer_to_pointer(case: &mut Loop) {
    case.most_trips = 100;
    let node = case.structure("int count; uint32_t value;");
    let value = case.scalar(U32);
    // For odd m, the pointer that is followed is the first of those that are stored.
    case.preparation.push(format!(
        "{node} fresh = {{n, {value}}}, stale = {{n / 2, 7}}, *apart = &stale, *slots[101] = {{m & 2 ? &stale : 0}};"
    ));
    case.inspection.push(
        "for (int k = 0; k <= n; k++) record(U8, &(uint8_t){slots[k] == &fresh});".to_owned(),
    );
    let current = case.parameter(format!("{node} **"), "m & 1 ? slots : &apart");
    let slots = case.parameter(format!("{node} **"), "slots");
    let fresh = case.parameter(format!("{node} *"), "&fresh");
    let (ty, total) = (case.dice.pick(&[U8, U8, U32]), case.state(U32));
    let out = case.aliased_buffer(ty, "n + 1");
    let limit = case.dice.pick(&[
        "n".to_owned(),
        "limit".to_owned(),
        "limit".to_owned(),
        format!("(*{current})->count"),
    ]);
    emit!(case, "int i = 0, limit;");
    case.between("do {", &format!("}} while (++i < {limit});"), |case| {
        emit!(case, "{node} *before = *{current};");
        emit!(case, "{slots}[i] = {fresh};");
        emit!(case, "limit = (*{current})->count;");
        if case.dice.percent(50) {
            emit!(case, "{total} += (*{current})->value;");
        }
        let seen =
            case.dice.pick(&["before != 0", "before != 0", "before ? before->value : 1", "i"]);
        emit!(case, "{out}[i] = {seen};");
    });
}

/// An array or a struct that is born and dies in each iteration.
fn locals_in_the_body(case: &mut Loop) {
    let (ty, size) = (case.theme, case.dice.pick(&[2, 3, 4, 4, 8, 40]));
    case.most_trips = if size > 8 { 40 } else { 300 };
    let count = case.dice.pick(&[size.to_string(), format!("(m % {size} + 1)")]);
    let stride = case.dice.pick(&[1, size]);
    let sample = case.input(ty, &[axis("i", stride, "n"), axis("k", 1, &count)]);
    let out = case.next_output(ty);
    let (declaration, local) = match case.dice.percent(70) {
        true => (format!("{ty} local[{size}];"), "local"),
        false => (
            format!("{} local = {{0}};", case.structure(&format!("int tag; {ty} v[{size}];"))),
            "local.v",
        ),
    };
    let element = |index: &str| Value::any(format!("{local}[{index}]"), ty);
    case.repeat("i", "n", |case| {
        emit!(case, "{declaration}");
        case.repeat("k", &count, |case| case.assign(&element("k"), &[sample]));
        let chosen = element(&format!("{} % {count}", case.dice.pick(&["m", "i", "1"])));
        let total = case.variable(&chosen);
        if case.dice.percent(60) {
            case.repeat("k", &count, |case| {
                case.fold(&total, &element(&format!("{count} - 1 - k")), 70)
            });
        }
        emit!(case, "{out} = {total};");
    });
}

/// Whole structs are copied through a local one, in which a member changes.
fn copied_records(case: &mut Loop) {
    case.most_trips = 100;
    let (ty, size) = (case.dice.pick(&[U8, U16, U32, U32, U32, F32]), case.dice.between(2..=12));
    let members: String = (0..size).map(|k| format!("{ty} f{k}; ")).collect();
    let record = case.structure(&members);
    let [from, to] = [(); 2].map(|()| case.own_buffer(ty, format!("{size} * n")));
    let field = |k| Value::any(format!("copy.f{k}"), ty);
    case.repeat("i", "n", |case| {
        emit!(case, "{record} copy = (({record} *){from})[i];");
        let changed = field(case.dice.between(0..=size - 1));
        case.assign(&changed, &[changed.clone(), field(0), counter("i")]);
        if case.dice.percent(30) {
            emit!(case, "(({record} *){from})[i] = (({record} *){to})[n - 1 - i];");
        }
        emit!(case, "(({record} *){to})[i] = copy;");
    });
}

/// Structs as arguments and results, which go through registers, the stack or both.
fn passed_records(case: &mut Loop) {
    case.most_trips = 40;
    let (ty, size) = (case.dice.pick(&[U8, U16, U32, U64, U64, U64]), case.dice.between(1..=12));
    let record = case.structure(&format!("{ty} f[{size}];"));
    let (callee, count) = (format!("mixed_{}", case.number), case.dice.between(1..=4));
    let parameters: Vec<_> = (0..count).map(|k| format!("{record} p{k}")).collect();
    let mixing: String =
        (0..count).map(|k| format!("p0.f[k] ^= p{k}.f[{size} - 1 - k] >> 1; ")).collect();
    case.declarations.push(format!(
        "__attribute__((noinline, weak)) {record} {callee}({}) \
         {{ for (int k = 0; k < {size}; k++) {{ {mixing}}} return p0; }}",
        parameters.join(", ")
    ));
    let [from, to] = [(); 2].map(|()| case.own_buffer(ty, format!("{size} * n")));
    case.repeat("i", "n", |case| {
        let mut call = format!("(({record} *){from})[i]");
        for _ in 0..case.dice.between(1..=2) {
            let choices = [call, format!("(({record} *){from})[n - 1 - i]")];
            let arguments: Vec<_> = (0..count).map(|_| case.dice.pick(&choices)).collect();
            call = format!("{callee}({})", arguments.join(", "));
        }
        emit!(case, "(({record} *){to})[i] = {call};");
    });
}
