//! H5Z: registering filters and asking after them.

use h5keel_format::filter::foreign::Class;
use h5keel_format::filter::{Filter, FilterError};

use super::filters::{filter_config, filter_id, filter_registry};
use super::objects::location_of;
use super::types::*;
use super::{ApiError, Kind, Library, Major, Minor, Result, api_call, args};

fn unavailable(id: u16) -> ApiError {
    let text = FilterError::Unavailable(Filter::new(id, 0, &[]).label()).to_string();
    ApiError::refused(Major::PLINE, Minor::NOTFOUND, text)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Zregister(cls: *const c_void) -> herr_t {
    api_call("H5Zregister", |lib| {
        if cls.is_null() {
            return Err(ApiError::Null("cls"));
        }
        // SAFETY: the caller's contract.
        let class = unsafe { Class::from_c(cls) }.map_err(|error| ApiError::bad_value("cls", error.to_string()))?;
        filter_registry(lib).register(class);
        Ok(())
    })
}

/// # Collective
/// Stores the writes that still wait to be filtered in every open file, since they outlive their dataset's identifier.
fn finish_filtering(lib: &Library) -> Result<()> {
    let kinds = [Kind::FILE, Kind::GROUP, Kind::DATASET, Kind::DATATYPE, Kind::ATTRIBUTE];
    let ids = kinds.into_iter().flat_map(|kind| lib.ids_of(kind));
    let mut files: Vec<_> = ids.filter_map(|id| Some(location_of(lib, id).ok()?.file)).collect();
    files.retain(|file| file.model().is_writable() && !file.model().is_closed());
    files.sort_by_key(|file| file.number());
    files.dedup_by_key(|file| file.number());
    files.iter().map(|file| Ok(file.model().pool_changes()?)).fold(Ok(()), Result::and)
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Zunregister(id: c_int) -> herr_t {
    api_call("H5Zunregister", |lib| {
        let id = filter_id(id)?;
        let registry = filter_registry(lib);
        if id < Filter::RESERVED {
            return Err(ApiError::bad_value("id", format!("filter {id} is predefined")));
        }
        // The program may unload the filter's code next.
        if registry.is_in_use(id) {
            let text = format!("an open dataset is still using filter {id}");
            return Err(ApiError::refused(Major::PLINE, Minor::CANTRELEASE, text));
        }
        if registry.registered(id).is_some() {
            finish_filtering(lib)?;
        }
        if registry.unregister(id) { Ok(()) } else { Err(unavailable(id)) }
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Zfilter_avail(id: c_int) -> htri_t {
    api_call("H5Zfilter_avail", |lib| Ok(filter_registry(lib).is_available(filter_id(id)?)))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Zget_filter_info(filter: c_int, filter_config_flags: *mut c_uint) -> herr_t {
    api_call("H5Zget_filter_info", |lib| {
        let id = filter_id(filter)?;
        let config = filter_config(lib, id).ok_or_else(|| unavailable(id))?;
        // SAFETY: the caller's contract.
        unsafe { args::put_optional(filter_config_flags, config) };
        Ok(())
    })
}
