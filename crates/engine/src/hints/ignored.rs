//! Which of the hints that have no equivalent a user should hear of.
//!
//! They are those that ask for a placement of data, a kind of I/O or a choice of writers that the user will not get.
//! The rest tune parts of an MPI library that h5keel does without, such as data sieving.

use h5keel_common::settings::{self, TABLE};

use super::hint::{Hint, Source};

/// Hints of collective I/O, which h5keel never asks of MPI-IO. Each has the values that ask for nothing new.
const OF_EXCHANGE: &[(&str, &[&str], &str)] = &[
    ("romio_cb_read", &["automatic", "enable"], ROUTE),
    ("romio_cb_write", &["automatic", "enable"], ROUTE),
    ("collective_buffering", &["true", "enable", "automatic"], ROUTE),
    ("cb_config_list", &["*:1", "*"], WRITERS),
    ("cray_cb_nodes_multiplier", &["1"], WRITERS),
    ("romio_lustre_co_ratio", &["1"], WRITERS),
    ("cray_cb_write_lock_mode", &["0"], LOCKS),
    ("romio_lustre_cb_lock_ahead_read", &["0"], LOCKS),
    ("romio_lustre_cb_lock_ahead_write", &["0"], LOCKS),
];

/// Hints of opening a file, which MPI-IO heeds if the file goes through it.
const OF_OPENING: &[(&str, &[&str], &str)] = &[
    ("direct_io", &["false"], DIRECT),
    ("direct_read", &["false"], DIRECT),
    ("direct_write", &["false"], DIRECT),
    ("start_iodevice", &["-1"], LAYOUT),
    ("romio_lustre_start_iodevice", &["-1"], LAYOUT),
    ("panfs_layout_type", &[], LAYOUT),
    ("file_perm", &[], "the umask gives a new file its permissions"),
];

const ROUTE: &str = "h5keel decides for each transfer whether ranks exchange data";
const WRITERS: &str = "h5keel chooses the aggregators, and H5KEEL_AGGREGATORS sets their number in the whole job";
const LOCKS: &str = "h5keel takes neither group locks nor locks ahead";
const DIRECT: &str = "h5keel bypasses the cache only where the file system needs that";
const LAYOUT: &str = "h5keel sets only the size and the count of a new file's stripes";

/// Why `hint`, which names no setting, is ignored, if that is worth saying.
pub(super) fn reason(hint: &Hint<'_>, through_mpi: bool) -> Option<String> {
    let mut known = OF_EXCHANGE.iter().chain(if through_mpi { &[] } else { OF_OPENING });
    match known.find(|(key, ..)| hint.is(key)) {
        Some((_, idle, why)) => {
            (!idle.iter().any(|value| value.eq_ignore_ascii_case(hint.value))).then(|| why.to_string())
        }
        // `Settings::parse` looks at these names.
        None if matches!(hint.source, Source::Settings | Source::Program) => None,
        None => settings::misspelt(hint.key).or_else(|| {
            let key = hint.key.to_ascii_lowercase();
            let mut aliases = TABLE.iter().filter_map(|setting| setting.alias);
            let near = aliases.find(|alias| strsim::damerau_levenshtein(alias, &key) <= 2)?;
            Some(format!("did you mean {near}?"))
        }),
    }
}
