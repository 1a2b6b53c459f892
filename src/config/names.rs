//! Messages about misspelt names.

/// A longer list of valid names would bury the message.
const MOST_NAMES_LISTED: usize = 8;

/// Words an error such as "unknown CPU 'cortex-a88'; did you mean 'cortex-a8'?".
pub fn unknown<S: AsRef<str>>(
    kind: &str,
    name: &str,
    valid: impl IntoIterator<Item = S>,
) -> String {
    let owned: Vec<S> = valid.into_iter().collect();
    let valid: Vec<&str> = owned.iter().map(S::as_ref).collect();
    let mut message = format!("unknown {kind} '{name}'");
    if let Some(nearest) = nearest(name, &valid) {
        message += &format!("; did you mean '{nearest}'?");
    }
    if (2..=MOST_NAMES_LISTED).contains(&valid.len()) {
        message += &format!(" (valid: {})", valid.join(", "));
    }
    message
}

/// The valid name that most resembles `name`. Names that contain it come first.
fn nearest<'a>(name: &str, valid: &[&'a str]) -> Option<&'a str> {
    let name = name.to_lowercase();
    valid.iter().copied().min_by_key(|candidate| {
        let distance = strsim::osa_distance(&name, candidate);
        (distance > 1, !candidate.ends_with(&name), distance)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggests_the_name_with_a_missing_prefix() {
        assert_eq!(nearest("align", &["licm", "cortune-align"]), Some("cortune-align"));
    }

    #[test]
    fn lists_a_few_valid_names() {
        assert_eq!(
            unknown("CPU", "Cortex-A99", ["cortex-a8", "cortex-a9"]),
            "unknown CPU 'Cortex-A99'; did you mean 'cortex-a9'? (valid: cortex-a8, cortex-a9)"
        );
    }
}
