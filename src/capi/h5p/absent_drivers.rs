//! The settings of the drivers that this library lacks and that take theirs in one structure. They are kept to be read
//! back, since clients set them as they start.

use std::rc::Rc;

use h5keel_engine::properties::Driver;

use super::accessors::{get, set};
use super::drivers::{choose, driver_info, other_driver, put_list};
use crate::capi::args::require;
use crate::capi::lists::{
    Absent, DriverInfo, FileAccessList, H5FD_hdfs_fapl_t, H5FD_ioc_config_t, H5FD_mirror_fapl_t,
    H5FD_onion_fapl_info_t, H5FD_ros3_fapl_t, H5FD_splitter_vfd_config_t, H5FD_subfiling_config_t, IOC_MAGIC,
    MIRROR_MAGIC, Ros3, SPLITTER_MAGIC, SUBFILING_MAGIC, settings_of,
};
use crate::capi::types::*;
use crate::capi::{ApiError, Result, api_call, args};

/// `H5FD_ROS3_MAX_SECRET_TOK_LEN`.
const LONGEST_TOKEN: usize = 4096;

/// A driver's choice, if its structure `is_known` by its version and magic number.
fn chosen(name: &'static str, is_known: bool, settings: Absent) -> Result<(Driver, DriverInfo)> {
    require(is_known, "the driver's settings", "their version or magic number is unknown")?;
    Ok((Driver::Unsupported(name), DriverInfo::Absent(Rc::new(settings))))
}

impl DriverInfo {
    fn absent(&self) -> Option<&Absent> {
        if let Self::Absent(settings) = self { Some(settings) } else { None }
    }

    fn ros3(&self) -> Result<&Ros3> {
        if let Some(Absent::Ros3(settings)) = self.absent() { Ok(settings) } else { Err(other_driver("ros3")) }
    }

    fn change_ros3(&mut self, change: impl FnOnce(&mut Ros3)) -> Result<()> {
        let mut settings = Box::new(self.ros3()?.clone());
        change(&mut settings);
        *self = Self::Absent(Rc::new(Absent::Ros3(settings)));
        Ok(())
    }
}

/// Records the read-only S3 driver.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pset_fapl_ros3(fapl_id: hid_t, fa: *const H5FD_ros3_fapl_t) -> herr_t {
    choose("H5Pset_fapl_ros3", fapl_id, |lib| {
        // SAFETY: `fa` is null or points to the structure.
        let account = *unsafe { args::input(fa, "fa") }?;
        let fresh = || Ros3 { account, token: c"".into(), endpoint: c"".into(), caching: (16 << 20, 64 << 20, true) };
        let settings =
            driver_info(lib, fapl_id)?.ros3().map_or_else(|_| fresh(), |old| Ros3 { account, ..old.clone() });
        chosen("ros3", account.version == 1, Absent::Ros3(settings.into()))
    })
}

/// Gives what `H5Pset_fapl_ros3` set.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pget_fapl_ros3(fapl_id: hid_t, fa_out: *mut H5FD_ros3_fapl_t) -> herr_t {
    // SAFETY: `fa_out` is null or has room.
    get("H5Pget_fapl_ros3", fapl_id, |list: &FileAccessList| unsafe {
        args::put(fa_out, list.driver_info.ros3()?.account, "fa_out")
    })
}

/// Defines the setter and the getter of a string of the S3 driver.
macro_rules! ros3_strings {
    ($($set:ident, $get:ident: $field:ident up to $longest:expr;)*) => {$(
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $set(fapl_id: hid_t, $field: *const c_char) -> herr_t {
            set(stringify!($set), fapl_id, |list: &mut FileAccessList| {
                // SAFETY: it is null or a string.
                let text = unsafe { args::string($field, stringify!($field)) }?;
                require((..=$longest).contains(&text.count_bytes()), stringify!($field), "it is too long")?;
                list.driver_info.change_ros3(|settings| settings.$field = text.into())
            })
        }

        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $get(fapl_id: hid_t, size: size_t, $field: *mut c_char) -> herr_t {
            get(stringify!($get), fapl_id, |list: &FileAccessList| {
                require(size > 0, "size", "it cannot be zero")?;
                args::not_null($field, stringify!($field))?;
                // SAFETY: it has `size` bytes.
                unsafe { args::put_string($field, size, list.driver_info.ros3()?.$field.to_bytes()) };
                Ok(())
            })
        }
    )*};
}

ros3_strings! {
    H5Pset_fapl_ros3_token, H5Pget_fapl_ros3_token: token up to LONGEST_TOKEN;
    H5Pset_fapl_ros3_endpoint, H5Pget_fapl_ros3_endpoint: endpoint up to usize::MAX;
}

/// Records how the S3 driver caches what it reads.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_fapl_ros3_block_caching(
    fapl_id: hid_t,
    block_size: size_t,
    block_cache_size: size_t,
    lock_superblock: bool,
) -> herr_t {
    set("H5Pset_fapl_ros3_block_caching", fapl_id, |list: &mut FileAccessList| {
        list.driver_info.change_ros3(|settings| settings.caching = (block_size, block_cache_size, lock_superblock))
    })
}

getters! {
    /// Gives what `H5Pset_fapl_ros3_block_caching` set.
    H5Pget_fapl_ros3_block_caching(list: FileAccessList) {
        block_size: size_t = list.driver_info.ros3()?.caching.0,
        block_cache_size: size_t = list.driver_info.ros3()?.caching.1,
        lock_superblock: bool = list.driver_info.ros3()?.caching.2,
    }
}

/// Records the Hadoop driver.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pset_fapl_hdfs(fapl_id: hid_t, fa: *const H5FD_hdfs_fapl_t) -> herr_t {
    choose("H5Pset_fapl_hdfs", fapl_id, |_| {
        // SAFETY: `fa` is null or points to the structure.
        let settings = *unsafe { args::input(fa, "fa") }?;
        chosen("hdfs", settings.version == 1, Absent::Hdfs(settings.into()))
    })
}

/// Gives what `H5Pset_fapl_hdfs` set.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pget_fapl_hdfs(fapl_id: hid_t, fa_out: *mut H5FD_hdfs_fapl_t) -> herr_t {
    get("H5Pget_fapl_hdfs", fapl_id, |list: &FileAccessList| {
        let Some(Absent::Hdfs(settings)) = list.driver_info.absent() else { return Err(other_driver("hdfs")) };
        // SAFETY: `fa_out` is null or has room.
        unsafe { args::put(fa_out, **settings, "fa_out") }
    })
}

/// Records the driver that sends a copy of each write to a server.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pset_fapl_mirror(fapl_id: hid_t, fa: *const H5FD_mirror_fapl_t) -> herr_t {
    choose("H5Pset_fapl_mirror", fapl_id, |_| {
        // SAFETY: `fa` is null or points to the structure.
        let settings = *unsafe { args::input(fa, "fa") }?;
        chosen("mirror", (settings.magic, settings.version) == (MIRROR_MAGIC, 1), Absent::Mirror(settings))
    })
}

/// Gives what `H5Pset_fapl_mirror` set.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pget_fapl_mirror(fapl_id: hid_t, fa_out: *mut H5FD_mirror_fapl_t) -> herr_t {
    get("H5Pget_fapl_mirror", fapl_id, |list: &FileAccessList| {
        let Some(Absent::Mirror(settings)) = list.driver_info.absent() else { return Err(other_driver("mirror")) };
        // SAFETY: `fa_out` is null or has room.
        unsafe { args::put(fa_out, *settings, "fa_out") }
    })
}

/// Records the driver that keeps revisions.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pset_fapl_onion(fapl_id: hid_t, fa: *const H5FD_onion_fapl_info_t) -> herr_t {
    choose("H5Pset_fapl_onion", fapl_id, |lib| {
        // SAFETY: `fa` is null or points to the structure.
        let given = *unsafe { args::input(fa, "fa") }?;
        require(given.page_size.is_power_of_two(), "page_size", "it must be a power of two")?;
        let settings = (
            H5FD_onion_fapl_info_t { backing_fapl_id: H5P_DEFAULT, ..given },
            settings_of(lib, given.backing_fapl_id)?,
        );
        chosen("onion", given.version == 1, Absent::Onion(settings.into()))
    })
}

/// Gives what `H5Pset_fapl_onion` set. A backing list that is not `H5P_DEFAULT` is a copy, which the caller closes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pget_fapl_onion(fapl_id: hid_t, fa_out: *mut H5FD_onion_fapl_info_t) -> herr_t {
    api_call("H5Pget_fapl_onion", |lib| {
        let info = driver_info(lib, fapl_id)?;
        let Some(Absent::Onion(settings)) = info.absent() else { return Err(other_driver("onion")) };
        // SAFETY: `fa_out` is null or has room.
        unsafe {
            args::put(fa_out, settings.0, "fa_out")?;
            let is_default = settings.1 == FileAccessList::default();
            if is_default { Ok(()) } else { put_list(lib, &raw mut (*fa_out).backing_fapl_id, &settings.1) }
        }
    })
}

/// Records the driver that writes to two others.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pset_fapl_splitter(fapl_id: hid_t, config: *const H5FD_splitter_vfd_config_t) -> herr_t {
    choose("H5Pset_fapl_splitter", fapl_id, |lib| {
        // SAFETY: `config` is null or points to the structure.
        let given = *unsafe { args::input(config, "config") }?;
        let lists = [settings_of(lib, given.rw_fapl_id)?, settings_of(lib, given.wo_fapl_id)?];
        let settings =
            (H5FD_splitter_vfd_config_t { rw_fapl_id: H5P_DEFAULT, wo_fapl_id: H5P_DEFAULT, ..given }, lists);
        chosen("splitter", (given.magic, given.version) == (SPLITTER_MAGIC, 1), Absent::Splitter(settings.into()))
    })
}

/// Gives what `H5Pset_fapl_splitter` set. The caller sets the magic number and the version, and closes the two lists.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pget_fapl_splitter(fapl_id: hid_t, config: *mut H5FD_splitter_vfd_config_t) -> herr_t {
    api_call("H5Pget_fapl_splitter", |lib| {
        let info = driver_info(lib, fapl_id)?;
        let Some(Absent::Splitter(settings)) = info.absent() else { return Err(other_driver("splitter")) };
        args::not_null(config, "config")?;
        // SAFETY: `config` has room, and its first two fields are set.
        unsafe {
            if ((*config).magic, (*config).version) != (SPLITTER_MAGIC, 1) {
                return Err(ApiError::bad_value("config", "its version or magic number is unknown"));
            }
            config.write(settings.0);
            put_list(lib, &raw mut (*config).rw_fapl_id, &settings.1[0])?;
            put_list(lib, &raw mut (*config).wo_fapl_id, &settings.1[1])
        }
    })
}

/// Records the driver that stripes a file over several. Here the file stays whole. Null stands for the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pset_fapl_subfiling(fapl_id: hid_t, config: *const H5FD_subfiling_config_t) -> herr_t {
    choose("H5Pset_fapl_subfiling", fapl_id, |lib| {
        // SAFETY: `config` is null or points to the structure.
        let given = unsafe { config.as_ref() }.copied().unwrap_or(H5FD_subfiling_config_t::DEFAULT);
        let settings =
            (H5FD_subfiling_config_t { ioc_fapl_id: H5P_DEFAULT, ..given }, settings_of(lib, given.ioc_fapl_id)?);
        chosen("subfiling", (given.magic, given.version) == (SUBFILING_MAGIC, 1), Absent::Subfiling(settings.into()))
    })
}

/// Gives what `H5Pset_fapl_subfiling` set, or else the defaults. The caller closes the list within.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pget_fapl_subfiling(fapl_id: hid_t, config_out: *mut H5FD_subfiling_config_t) -> herr_t {
    api_call("H5Pget_fapl_subfiling", |lib| {
        let (settings, list) = match driver_info(lib, fapl_id)?.absent() {
            Some(Absent::Subfiling(settings)) => (**settings).clone(),
            _ => (H5FD_subfiling_config_t::DEFAULT, FileAccessList::default()),
        };
        // SAFETY: `config_out` is null or has room.
        unsafe {
            args::put(config_out, settings, "config_out")?;
            put_list(lib, &raw mut (*config_out).ioc_fapl_id, &list)
        }
    })
}

/// Records the driver that does the subfiling driver's I/O. Null stands for the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pset_fapl_ioc(fapl_id: hid_t, config: *const H5FD_ioc_config_t) -> herr_t {
    choose("H5Pset_fapl_ioc", fapl_id, |_| {
        // SAFETY: `config` is null or points to the structure.
        let settings = unsafe { config.as_ref() }.copied().unwrap_or(H5FD_ioc_config_t::DEFAULT);
        chosen("ioc", (settings.magic, settings.version) == (IOC_MAGIC, 1), Absent::Ioc(settings))
    })
}

getters! {
    /// Gives what `H5Pset_fapl_ioc` set, or else the defaults.
    H5Pget_fapl_ioc(list: FileAccessList) {
        config_out: H5FD_ioc_config_t = match list.driver_info.absent() {
            Some(Absent::Ioc(settings)) => *settings,
            _ => H5FD_ioc_config_t::DEFAULT,
        }
    }
}
