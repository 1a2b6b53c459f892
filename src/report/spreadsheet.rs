//! CSV that is safe to open in a spreadsheet.

use anyhow::Result;

/// A spreadsheet takes a cell that starts with one of these, even after blanks, for a formula.
const FORMULA_STARTS: [char; 4] = ['=', '+', '-', '@'];

/// What a cell holds.
pub enum Cell {
    /// Text, which stays text.
    Text(String),
    /// A number, or nothing.
    Number(Option<f64>),
}

impl Cell {
    fn into_field(self) -> String {
        match self {
            Self::Text(text) if text.trim_start().starts_with(FORMULA_STARTS) => format!("'{text}"),
            Self::Text(text) => text,
            Self::Number(Some(number)) if number.is_finite() => number.to_string(),
            Self::Number(_) => String::new(),
        }
    }
}

/// A table with a row of headings.
pub fn csv(headings: &[String], rows: impl IntoIterator<Item = Vec<Cell>>) -> Result<String> {
    // Text is always quoted, for spreadsheets that also split at semicolons or tabs.
    let mut writer =
        csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(Vec::new());
    writer.write_record(headings)?;
    for row in rows {
        writer.write_record(row.into_iter().map(Cell::into_field))?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_never_a_formula_and_numbers_stay_numbers() {
        let texts = ["=1+1", "\t@a", "a;=\"b\"\n"].map(|text| Cell::Text(text.to_owned()));
        let row = texts.into_iter().chain([Cell::Number(Some(-1.5))]).collect();
        let table = csv(&["a", "b", "c", "d"].map(String::from), [row]).unwrap();
        let expected = "\"a\",\"b\",\"c\",\"d\"\n\"'=1+1\",\"'\t@a\",\"a;=\"\"b\"\"\n\",-1.5\n";
        assert_eq!(table, expected);
    }
}
