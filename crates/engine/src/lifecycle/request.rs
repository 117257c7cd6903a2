//! What a caller says of a file that it wants opened.

use std::path::Path;
use std::rc::Rc;

use h5keel_common::settings::{Hints, Warned};
use h5keel_format::filter::Registry;
use h5keel_io::{Mode, Volume};
use h5keel_protocol::Comm;

use crate::properties::{FileAccess, FileCreation};

/// What a file is opened in. Nothing in the engine is global.
#[derive(Clone)]
pub struct Environment {
    pub comm: Rc<dyn Comm>,
    /// `None` is the machine's own files.
    pub volume: Option<Rc<dyn Volume>>,
    /// The environment's variables.
    pub variables: Vec<(String, String)>,
    /// Set if the file is opened through MPI.
    pub mpi: Option<MpiAccess>,
    pub filters: Rc<Registry>,
    pub warned: Warned,
}

#[derive(Clone)]
pub struct MpiAccess {
    /// The program's `MPI_Info`.
    pub hints: Hints,
    /// The files that MPI-IO reaches, given hints.
    pub volume: fn(Hints) -> Rc<dyn Volume>,
}

#[derive(Clone, Copy)]
pub enum Intent<'a> {
    /// `beside_writer` accepts a file that stock has marked as open for writing.
    Read {
        beside_writer: bool,
    },
    Write,
    Create {
        properties: &'a FileCreation,
        exclusive: bool,
    },
}

impl Intent<'_> {
    pub(crate) fn mode(&self) -> Mode {
        match self {
            Self::Read { .. } => Mode::Read,
            Self::Write => Mode::Write,
            Self::Create { exclusive: true, .. } => Mode::CreateNew,
            Self::Create { exclusive: false, .. } => Mode::Truncate,
        }
    }

    /// What all ranks must ask alike. They may spell the directory differently.
    pub(crate) fn deed(&self, name: &Path, access: &FileAccess) -> String {
        let name = name.file_name().unwrap_or_default();
        let (verb, user_block) = match self {
            Self::Read { .. } => return format!("opens {name:?} to read"),
            Self::Write => ("opens", String::new()),
            Self::Create { properties, .. } => ("creates", format!("user block {}, ", properties.user_block)),
        };
        format!(
            "{verb} {name:?} ({user_block}alignment {} from {} bytes)",
            access.alignment, access.alignment_threshold
        )
    }
}
