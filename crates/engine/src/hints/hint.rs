//! One hint, and where it came from.

use std::fmt;

use h5keel_common::settings::{Log, Pair, Setting, TABLE, bare};

use super::cray;

/// Other names for the standard hints: Cray's, and then two that Open MPI still takes.
const SPELLINGS: &[(&str, &str)] = &[
    ("overstriping_factor", "striping_factor"),
    ("stripe_width", "striping_factor"),
    ("stripe_size", "striping_unit"),
];

/// The variables that Open MPI's `--mca` sets, and the hints whose defaults they give.
pub const OPEN_MPI: &[(&str, &str)] = &[
    ("OMPI_MCA_fs_lustre_stripe_width", "striping_factor"),
    ("OMPI_MCA_fs_lustre_stripe_size", "striping_unit"),
    ("OMPI_MCA_io_ompio_num_aggregators", "cb_nodes"),
    ("OMPI_MCA_io_ompio_bytes_per_agg", "cb_buffer_size"),
];

/// An earlier source wins over a later one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source<'a> {
    Settings,
    Cray,
    Program,
    OpenMpi,
    File(&'a str),
}

pub struct Hint<'a> {
    pub source: Source<'a>,
    pub key: &'a str,
    pub value: &'a str,
}

impl<'a> Hint<'a> {
    pub fn all(source: Source<'a>, pairs: &'a [Pair]) -> impl Iterator<Item = Self> {
        let hints = pairs.iter().map(move |(key, value)| Self { source, key: key.trim(), value: bare(value) });
        hints.filter(|hint| !hint.value.is_empty())
    }

    pub fn is(&self, key: &str) -> bool {
        self.key.eq_ignore_ascii_case(key)
    }

    pub fn standard_key(&self) -> &'a str {
        SPELLINGS.iter().chain(OPEN_MPI).find(|(other, _)| self.is(other)).map_or(self.key, |(_, standard)| standard)
    }

    pub fn setting(&self) -> Option<&'static Setting> {
        TABLE.iter().find(|setting| setting.is_named(self.standard_key()))
    }

    /// [`Settings::parse`] is given this hint in any case, and complains of it if need be.
    pub fn is_passed_already(&self) -> bool {
        matches!(self.source, Source::Settings | Source::Program) && self.standard_key() == self.key
    }

    /// The least wins. Only rank 0 knows the hints file, so nothing in it may overrule what other ranks know.
    pub fn precedence(&self) -> impl Ord + use<'a> {
        let is_ours = self.setting().is_some_and(|setting| self.is(setting.name));
        (matches!(self.source, Source::File(_)), !is_ours, self.source, self.standard_key() != self.key)
    }

    /// A user cannot take a hint out of a program, so is not warned of it.
    pub fn ignored(&self, why: impl fmt::Display) -> (Log, String) {
        (if self.source == Source::Program { Log::Info } else { Log::Warn }, format!("{self} is ignored: {why}"))
    }
}

impl fmt::Display for Hint<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={:?}", self.key.escape_debug(), self.value)?;
        match self.source {
            Source::Settings | Source::OpenMpi => Ok(()),
            Source::Cray => write!(f, " in {}", cray::VARIABLE),
            Source::Program => write!(f, " in the program's MPI_Info"),
            Source::File(name) => write!(f, " in {name:?}"),
        }
    }
}
