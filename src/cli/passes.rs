use std::process::ExitCode;

use anyhow::Result;

use crate::config::Pipeline;
use crate::llvm;

/// List the plugin's passes with their parameters, and the built-in pipelines
#[derive(clap::Args)]
pub struct Args {
    /// Print the passes as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        if self.json {
            return super::print(&(serde_json::to_string_pretty(llvm::plugin_passes())? + "\n"));
        }
        let mut text = String::new();
        for pass in llvm::plugin_passes() {
            let kind = if pass.machine { "machine" } else { "IR" };
            let role = if pass.required { ", required" } else { "" };
            text += &format!("{} ({kind}{role})\n    {}\n", pass.name, pass.summary);
            for llvm::Parameter { name, default, least, most, help, .. } in &pass.parameters {
                text += &format!("    {name}={default} ({least} to {most}): {help}\n");
            }
        }
        text += &format!("\nPipelines: default, {}\n", Pipeline::builtin_names().join(", "));
        super::print(&text)
    }
}
