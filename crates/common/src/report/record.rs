//! One line of a report: what one opening of one file did, on all its ranks.
//!
//! Later releases must read what earlier ones wrote. So a new field has a default, and nothing else changes without
//! a new [`VERSION`]. Readers pass over fields and keys that they do not know.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub const VERSION: u32 = 1;

/// How every record begins.
pub const SIGNATURE: &[u8] = br#"{"h5keel_report":"#;

/// Of the files in a directory of reports.
pub const EXTENSION: &str = "jsonl";

#[derive(Debug, Serialize, Deserialize)]
pub struct Record {
    pub h5keel_report: u32,
    pub release: String,
    pub process: Process,
    pub file: String,
    /// When the file was opened and when this was recorded, in seconds since 1970.
    pub opened: f64,
    pub recorded: f64,
    /// If not, a later record of the same opening replaces this one.
    pub closed: bool,
    /// Why closing failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    pub ranks: u32,
    pub nodes: u32,
    pub file_system: String,
    /// The settings that do not have their defaults.
    pub settings: BTreeMap<String, String>,
    pub total: Row,
    pub operations: BTreeMap<String, Row>,
    pub datasets: Vec<Transfers>,
}

/// The file's rank 0.
#[derive(Debug, Serialize, Deserialize)]
pub struct Process {
    pub program: String,
    pub host: String,
    pub pid: u32,
    /// In seconds since 1970. Processes whose lives overlap are one run.
    pub started: f64,
}

/// The reads of a dataset or of a series, or its writes.
#[derive(Debug, Serialize, Deserialize)]
pub struct Transfers {
    /// A [series](super::series) has its pattern here. `None` for the sum of the datasets that are not listed.
    pub name: Option<String>,
    pub writing: bool,
    #[serde(flatten)]
    pub row: Row,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Row {
    /// On the rank that spent the most.
    pub seconds: f64,
    /// The most seconds that a rank did not spend waiting.
    pub slowest: Extreme,
    /// The most bytes that a rank selected.
    pub largest: Extreme,
    /// The fewest seconds that a rank waited for others to arrive.
    pub latest: Extreme,
    /// Sums over the ranks, by the keys of [`super::terms`]. Zeros are left out.
    pub phases: BTreeMap<String, f64>,
    pub counts: BTreeMap<String, u64>,
    pub paths: BTreeMap<String, u64>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Extreme {
    pub rank: u32,
    /// Given in the total alone.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub host: String,
    pub value: f64,
}
