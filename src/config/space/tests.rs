use super::*;

fn parse(text: &str) -> Result<Space> {
    let document = Document::new("space.yaml", text);
    Space::embedded(&document.parse()?, &document, Path::new("."))
}

fn setting(place: Place, name: &str, value: &str) -> Setting {
    Setting { place, name: name.to_owned(), value: serde_yaml::from_str(value).unwrap() }
}

#[test]
fn every_value_of_the_built_in_spaces_is_one_that_pipelines_take() {
    for name in builtin::names(FOLDER) {
        let document = builtin::document(FOLDER, "space", name).unwrap();
        let mut knobs = Space::load(Path::new(name)).unwrap().knobs;
        knobs.dedup_by(|a, b| a.name.starts_with("passes.") && a.values == b.values);
        for Knob { name, values } in knobs {
            values.iter().try_for_each(|value| check(&name, value, Some(&document))).unwrap();
        }
    }
}

#[test]
fn the_default_space_follows_the_plugin_but_spares_what_correctness_needs() {
    let space = Space::load(Path::new("default")).unwrap();
    let has = |part: &str| space.knobs.iter().any(|knob| knob.name.contains(part));
    assert!(has("parameters.cortune-prefetch.latency") && has("disable.cortune-modulo"));
    for unsafe_name in [
        "unfuse",
        "guard-check",
        "fences",
        "-exact-",
        "duplicates",
        "force-vector",
        "narrow-factors",
    ] {
        assert!(!has(unsafe_name), "{unsafe_name}");
    }
}

#[test]
fn ranges_lists_and_removals_make_the_knobs() {
    let text = "extends: default\nwithout: ['*']\nsettings:\n  \
                options.unroll-count: {from: 2, to: 8, step: 3}\n  lto: [full]\n";
    let space = parse(text).unwrap();
    let counts = [2, 5, 8].map(Value::Integer);
    assert_eq!(space.knobs[1], Knob { name: "options.unroll-count".into(), values: counts.into() });
    let reaches: Vec<bool> = space.domain.dimensions.iter().map(|it| it.on_part).collect();
    assert_eq!(reaches, [false, true]);
    assert!(space.domain.constraints.is_empty());
}

#[test]
fn starts_become_hints_of_what_the_space_holds() {
    let mut space = parse("settings: {lto: [thin, full], level: [O2]}").unwrap();
    let starts = "[{profile: true}, {lto: full, level: Os}]";
    space.start_from(&serde_yaml::from_str::<Vec<_>>(starts).unwrap());
    let choices: Vec<_> = space.domain.hints.iter().map(|hint| &hint.choices).collect();
    assert_eq!(choices, [&[(1, 2)]]);
}

#[test]
fn settings_become_a_pipeline() {
    let mix = || Place::Function("mix.1".into());
    let settings = [
        setting(mix(), "parameters.cortune-unroll.factor", "8"),
        setting(mix(), "after.1", "gvn"),
        setting(Place::Program, "after.10", "dse"),
        setting(Place::Program, "after.2", "sink"),
        setting(Place::Program, "before.1", "sroa"),
        setting(Place::Program, "level", "O2"),
        setting(Place::Program, "disable.licm", "true"),
    ];
    let expected = "
        level: O2
        passes: [sroa, default<O2>, sink, dse]
        disable: [licm]
        functions: {mix.1: {passes: [gvn], parameters: {cortune-unroll: {factor: 8}}}}";
    let pipeline = apply(&Pipeline::default(), &settings, "").unwrap();
    assert_eq!(pipeline, serde_yaml::from_str(expected).unwrap());
}

#[test]
fn knows_which_settings_turn_a_default_off() {
    let cases = [
        ("disable.licm", "true", true),
        ("options.enable-pre", "false", true),
        ("options.disable-lsr", "true", true),
        ("parameters.cortune-vectorize.outer", "0", true),
        ("options.unroll-runtime", "true", false),
        ("parameters.cortune-vectorize.min-speedup", "0", false),
    ];
    for (name, value, turns_off) in cases {
        assert_eq!(setting(Place::Program, name, value).turns_off_default(), turns_off, "{name}");
    }
}
