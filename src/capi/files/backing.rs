//! What a driver means here: the volume that holds a file.

use std::rc::Rc;

use h5keel_engine::properties::Driver;
use h5keel_io::Volume;

use super::core::Core;
use super::members::Divided;
use super::registered::Registered;
use crate::capi::lists::{DriverInfo, FileAccessList};
use crate::capi::{ApiError, Major, Minor, Result};

pub enum Backing {
    /// The machine's own files.
    Disk,
    Core(Core),
    Registered(Registered),
    Divided(Divided),
}

impl Backing {
    /// `divided` is what [`Divided::of`] has given for the list.
    pub fn of(list: &FileAccessList, divided: Option<Divided>) -> Result<Self> {
        match (&list.engine.driver, &list.driver_info) {
            (Driver::Unsupported("subfiling"), _) => Ok(Self::Disk),
            (Driver::Unsupported(name), _) => Err(ApiError::Unsupported(format!("the {name} driver").into())),
            (&Driver::Core { increment, backing_store }, _) => {
                Ok(Self::Core(Core::new(list, increment, backing_store)))
            }
            (Driver::Registered, DriverInfo::Registered(driver)) => Ok(Self::Registered(Registered::new(list, driver))),
            _ if list.engine.image.is_some() => {
                Err(ApiError::refused(Major::VFL, Minor::UNSUPPORTED, "a file image needs the core driver"))
            }
            _ => Ok(divided.map_or(Self::Disk, Self::Divided)),
        }
    }

    /// Keeps a child of `fork` from writing to its parent's file through the driver.
    pub fn leave_to_parent(&self) {
        match self {
            Self::Core(core) => core.forget_store(),
            Self::Registered(registered) => {
                registered.forbid_writes();
                // Dropping it would call the driver's `close`, which may write.
                std::mem::forget(registered.clone());
            }
            Self::Divided(divided) => divided.leave_to_parent(),
            Self::Disk => {}
        }
    }

    pub fn volume(&self) -> Option<Rc<dyn Volume>> {
        match self {
            Self::Disk => None,
            Self::Divided(divided) => Some(Rc::new(divided.clone())),
            Self::Core(core) => Some(Rc::new(core.clone())),
            Self::Registered(registered) => Some(Rc::new(registered.clone())),
        }
    }
}
