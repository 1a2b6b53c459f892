//! Reads the record that `-fsave-optimization-record` writes.

use std::ffi::CStr;

use anyhow::{Result, bail};
use llvm_sys::remarks::*;

use super::symbols::owner_of;

/// What a pass said of one piece of code.
#[derive(Debug, Clone, Default)]
pub struct Remark {
    /// False for a refusal, and for the analysis that explains one.
    pub is_applied: bool,
    pub pass: String,
    /// The kind of remark, among those of its pass. Our passes name a refusal by its reason code.
    pub name: String,
    /// The symbol of the function, at the time.
    pub function: String,
    /// As the debug information spells it; empty without that.
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub message: String,
}

/// The remarks of a YAML record.
pub fn parse(record: &[u8]) -> Result<Vec<Remark>> {
    let mut remarks = Vec::new();
    if record.is_empty() {
        return Ok(remarks);
    }
    // SAFETY: the record outlives the parser, and each entry is copied before it is disposed of.
    unsafe {
        let parser = LLVMRemarkParserCreateYAML(record.as_ptr().cast(), record.len() as u64);
        loop {
            let entry = LLVMRemarkParserGetNext(parser);
            if entry.is_null() {
                break;
            }
            remarks.push(read(entry));
            LLVMRemarkEntryDispose(entry);
        }
        let error = (LLVMRemarkParserHasError(parser) != 0)
            .then(|| CStr::from_ptr(LLVMRemarkParserGetErrorMessage(parser)).to_owned());
        LLVMRemarkParserDispose(parser);
        if let Some(error) = error {
            bail!("cannot read the optimisation record: {}", error.to_string_lossy());
        }
    }
    Ok(remarks)
}

/// # Safety
/// `entry` must be live.
unsafe fn read(entry: LLVMRemarkEntryRef) -> Remark {
    // SAFETY: the caller's promise; the strings and arguments live as long as the entry.
    unsafe {
        let text = |string| match LLVMRemarkStringGetLen(string) as usize {
            0 => String::new(),
            length => {
                let data = LLVMRemarkStringGetData(string).cast();
                // The parser leaves the doubled quotes of YAML as they are.
                String::from_utf8_lossy(std::slice::from_raw_parts(data, length)).replace("''", "'")
            }
        };
        let kind = LLVMRemarkEntryGetType(entry);
        let mut remark = Remark {
            is_applied: matches!(kind, LLVMRemarkType::LLVMRemarkTypePassed),
            pass: text(LLVMRemarkEntryGetPassName(entry)),
            name: text(LLVMRemarkEntryGetRemarkName(entry)),
            function: owner_of(&text(LLVMRemarkEntryGetFunctionName(entry))).to_owned(),
            ..Remark::default()
        };
        let place = LLVMRemarkEntryGetDebugLoc(entry);
        if !place.is_null() {
            remark.file = text(LLVMRemarkDebugLocGetSourceFilePath(place));
            remark.line = LLVMRemarkDebugLocGetSourceLine(place);
            remark.column = LLVMRemarkDebugLocGetSourceColumn(place);
        }
        let mut argument = LLVMRemarkEntryGetFirstArg(entry);
        while !argument.is_null() {
            remark.message += &text(LLVMRemarkArgGetValue(argument));
            argument = LLVMRemarkEntryGetNextArg(argument, entry);
        }
        remark
    }
}
