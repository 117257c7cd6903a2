//! The driver and the connector that the environment gives to a new file access list.

use std::borrow::Cow;
use std::rc::Rc;
use std::sync::LazyLock;

use h5keel_common::settings::{Hints, bare};
use h5keel_engine::properties::Driver;
use h5keel_mpi::Communicator;

use super::file_access::{DriverInfo, FileAccessList, MEMORY_TYPES, MultiMember, Parallel};
use crate::capi::Result;
use crate::capi::release::{Release, program_release};

/// As in stock HDF5, the variables are read once, so that all new lists are alike.
static CHOICE: LazyLock<Choice> = LazyLock::new(Choice::read);

#[derive(Default)]
struct Choice {
    driver: Option<Driver>,
    is_split: bool,
    configuration: String,
    complaints: Vec<String>,
}

fn variable(name: &str) -> String {
    bare(&std::env::var_os(name).unwrap_or_default().to_string_lossy()).to_owned()
}

/// `Err` says why the driver of this name is not used.
fn driver_named(name: &str) -> Result<Driver, &'static str> {
    match &*name.to_ascii_lowercase() {
        "sec2" => Ok(Driver::Posix),
        _ if program_release() < Release::V1_14 => {
            Err("the program was built for an HDF5 before 1.14, which does not read it")
        }
        "stdio" => Ok(Driver::Stdio),
        "core" | "core_paged" => Ok(Driver::Core { increment: 1 << 20, backing_store: true }),
        "family" => Ok(Driver::Family),
        "multi" | "split" => Ok(Driver::Multi),
        "mpio" => Ok(Driver::Mpi),
        _ => Err(
            "h5keel has only the drivers sec2, stdio, core, family, multi, split and mpio, and the default stays sec2",
        ),
    }
}

impl Choice {
    fn read() -> Self {
        let mut choice = Self::default();
        let driver = variable("HDF5_DRIVER");
        let connector = variable("HDF5_VOL_CONNECTOR");
        choice.is_split = driver.eq_ignore_ascii_case("split");
        match (!driver.is_empty()).then(|| driver_named(&driver)) {
            Some(Ok(driver)) => (choice.driver, choice.configuration) = (Some(driver), variable("HDF5_DRIVER_CONFIG")),
            Some(Err(why)) => choice.complaints.push(format!("HDF5_DRIVER={driver:?} is ignored: {why}")),
            None => {}
        }
        // The connector's own settings follow its name, and may hold a password.
        if let Some(name) = connector.split_whitespace().next().filter(|name| !name.eq_ignore_ascii_case("native")) {
            let why = "h5keel has only the native connector";
            choice.complaints.push(format!("HDF5_VOL_CONNECTOR={name:?} is ignored: {why}"));
        }
        choice
    }
}

impl FileAccessList {
    /// What `H5Pcreate` makes, and what `H5P_DEFAULT` stands for.
    pub(super) fn from_environment() -> Self {
        let mut list = Self::default();
        if let Some(driver) = &CHOICE.driver {
            list.engine.driver = driver.clone();
        }
        if !CHOICE.configuration.is_empty() {
            list.driver_info = DriverInfo::Configuration(&CHOICE.configuration);
        }
        list
    }

    /// The members of a list that has the multi driver, and whether a reader can do without some.
    pub fn multi_members(&self) -> (Rc<[MultiMember; MEMORY_TYPES]>, bool) {
        match &self.driver_info {
            DriverInfo::Multi { members, relax } => (members.clone(), *relax),
            _ if CHOICE.is_split => (MultiMember::split(Default::default()).into(), true),
            _ => (MultiMember::defaults().into(), true),
        }
    }

    /// `HDF5_DRIVER=mpio` names no communicator. Stock then starts MPI, or aborts if the program has started it.
    pub fn lacks_communicator(&self) -> bool {
        self.engine.driver == Driver::Mpi && self.parallel.is_none() && CHOICE.driver == Some(Driver::Mpi)
    }

    /// The list to open a file with, and a sentence for each choice that the file does not follow. It is collective
    /// for a list that asks for subfiling.
    pub fn for_opening(&self) -> Result<(Cow<'_, Self>, Vec<String>)> {
        let mut list = Cow::Borrowed(self);
        let mut complaints = CHOICE.complaints.clone();
        if self.lacks_communicator() {
            list.to_mut().engine.driver = Driver::Posix;
            let why = "each process opens those for itself, with sec2";
            complaints.push(format!("HDF5_DRIVER=\"mpio\" is ignored for files that have no communicator: {why}"));
        }
        if self.engine.driver == Driver::Unsupported("subfiling") {
            let list = list.to_mut();
            (list.engine.driver, list.driver_info) = (Driver::Mpi, DriverInfo::None);
            if list.parallel.is_none() {
                // As in stock HDF5, all ranks share the file unless `H5Pset_mpi_params` has named others.
                // SAFETY: the handle is MPI's own.
                let communicator = unsafe { Communicator::duplicate(h5keel_mpi::world_communicator()?) }?.into();
                list.parallel = Some(Parallel { communicator, hints: Hints::default() });
            }
            complaints.push("the program asks for subfiling, and gets one ordinary file with no subfiles".into());
        }
        Ok((list, complaints))
    }
}
