use std::path::PathBuf;

use itertools::Itertools;

use super::Output;
use crate::{Result, environment::Finding, requirements_file, stored};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Report what is unquantified, ambiguous, conflicting or missing, with the question to ask
    Check(Source),
    /// Write the test environments as JSON
    Environments {
        #[command(flatten)]
        source: Source,
        /// Add an environment for each pair of constraints
        #[arg(long)]
        pairs: bool,
    },
    /// Turn plain sentences into a table to review, as CSV
    Extract(Source),
}

#[derive(clap::Args)]
pub struct Source {
    /// A CSV or xlsx table, or a TOML file with [[requirement]] tables
    file: PathBuf,
}

pub fn run(command: Command, out: Output) -> Result<u8> {
    match command {
        Command::Check(source) => {
            let requirements = requirements_file::read(&source.file)?;
            let findings = requirements.check();
            let total = format!("requirements: {}, findings: {}\n", requirements.len(), findings.len());
            let result = serde_json::json!({ "requirements": requirements.len(), "findings": findings });
            out.result(&result, || findings.iter().map(paragraph).chain([total]).collect());
            return Ok(u8::from(!findings.is_empty()));
        }
        Command::Environments { source, pairs } => {
            let environments = requirements_file::read(&source.file)?.environments(pairs);
            out.result(&environments, || stored::to_json(&environments));
        }
        Command::Extract(source) => {
            let requirements = requirements_file::read(&source.file)?;
            out.result(&serde_json::json!({ "requirements": requirements.to_rows() }), || requirements.to_csv());
        }
    }
    Ok(0)
}

fn paragraph(Finding { code, ids, rows, message, question }: &Finding) -> String {
    let place = if rows.len() == 1 { "row" } else { "rows" };
    format!("{code}: {} ({place} {}): {message}\n  Ask: {question}\n", ids.join(", "), rows.iter().join(", "))
}
