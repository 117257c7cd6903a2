//! The family and multi drivers: which files hold a file, and how they are opened.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::os::fd::RawFd;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use h5keel_engine::members::{seams_of, stored_driver_info};
use h5keel_engine::properties::{Driver, Membership};
use h5keel_format::driver_info::{self, DriverInfo as Stored, KINDS, Member, Multi, SUPERBLOCK};
use h5keel_io::{FileSystem, Members, Mode, Opening, Posix, Storage, Volume};

use super::confined::Confined;
use super::core::Core;
use super::handle::DriverHandle;
use super::member_names::{Pattern, named};
use crate::capi::args::require;
use crate::capi::lists::{DriverInfo, FileAccessList, FileTuning, MEMORY_TYPES, MultiMember};
use crate::capi::types::*;
use crate::capi::{ApiError, Result};

/// The size of members if the program has chosen the family driver and nothing else.
const DEFAULT_MEMBER_SIZE: u64 = 100 << 20;

/// A file in several members. Clones share them.
#[derive(Clone)]
pub struct Divided(Confined<State>);

struct State {
    scheme: Scheme,
    /// The working directory at the open. A family grows by members later.
    directory: PathBuf,
    /// What the file records once it is open, and until then what a new one would.
    info: RefCell<Stored>,
    /// By the number of a family's member, or the kind of a multi file's.
    opened: RefCell<BTreeMap<usize, Opened>>,
}

enum Scheme {
    Family { names: Pattern, list: Rc<FileAccessList> },
    Multi { name: Vec<u8>, given: Rc<[MultiMember; MEMORY_TYPES]>, asked: Multi, relax: bool },
}

enum Opened {
    Disk { descriptor: Option<RawFd>, is_stream: bool, is_writable: bool, handle: Option<Box<DriverHandle>> },
    Core(Core),
}

fn invalid(text: String) -> io::Error {
    io::Error::new(ErrorKind::InvalidInput, text)
}

fn family(list: &FileAccessList, name: &[u8]) -> Result<(Scheme, Stored)> {
    let names = Pattern::numbering(name);
    let (names, member_size, list) = match &list.driver_info {
        DriverInfo::Family { member_size, member } => (names, *member_size, member.clone()),
        _ => (names.or_else(|| Some(Pattern::inserted_into(name))), DEFAULT_MEMBER_SIZE, Rc::default()),
    };
    let why = "file names not unique: the family driver needs one conversion of an integer in it, such as %05d";
    Ok((
        Scheme::Family { names: names.ok_or(ApiError::bad_value("filename", why))?, list },
        Stored::Family { member_size },
    ))
}

fn multi(list: &FileAccessList, name: &[u8]) -> Result<(Scheme, Stored)> {
    let (given, relax) = list.multi_members();
    let map = std::array::from_fn(|index| given[index + 1].kept_with as u8);
    let member = |kind: u8| {
        let MultiMember { name, addr, .. } = &given[usize::from(kind)];
        Member { kind, start: *addr, len: 0, name: name.as_ref().map_or(Vec::new(), |name| name.to_bytes().to_vec()) }
    };
    let asked = Multi { map, members: Multi::owners(map).into_iter().map(member).collect() };
    let paths: Option<std::collections::BTreeSet<_>> = asked.members.iter().map(|it| named(&it.name, name)).collect();
    let has_names = paths.is_some_and(|paths| paths.len() == asked.members.len());
    require(has_names, "memb_name", "the members need different names, with one %s at most and no other conversion")?;
    let info = Stored::Multi(asked.clone());
    require(info.encode().len() <= driver_info::MAX_LEN, "memb_name", "the names are too long")?;
    let has_places = seams_of(&info).is_some() && asked.member(SUPERBLOCK).start == 0;
    require(has_places, "memb_addr", "the members need different addresses, and that of the superblock needs zero")?;
    Ok((Scheme::Multi { name: name.to_vec(), given, asked, relax }, info))
}

impl Divided {
    /// `None` for any other driver.
    pub fn of(list: &FileAccessList, name: &[u8]) -> Result<Option<Self>> {
        let (scheme, info) = match list.engine.driver {
            Driver::Family => family(list, name)?,
            Driver::Multi => multi(list, name)?,
            _ => return Ok(None),
        };
        if !scheme.drivers().all(|driver| matches!(driver, Driver::Posix | Driver::Stdio | Driver::Core { .. })) {
            return Err(ApiError::Unsupported("a member with a driver other than sec2, stdio or core".into()));
        }
        let directory = std::env::current_dir().unwrap_or_default();
        Ok(Some(Self(Confined::new(State { scheme, directory, info: info.into(), opened: RefCell::default() }))))
    }

    pub fn membership(&self) -> Membership {
        let holds_writes = self.0.scheme.drivers().any(|driver| matches!(driver, Driver::Core { .. }));
        Membership { info: self.0.info.borrow().clone(), first: self.first(), holds_writes }
    }

    /// The size of an open family's members.
    pub fn member_size(&self) -> Option<u64> {
        if let Stored::Family { member_size } = *self.0.info.borrow() { Some(member_size) } else { None }
    }

    /// The members that the driver keeps on disk, beginning with the one that holds the superblock.
    pub fn stored_paths(&self) -> Vec<PathBuf> {
        let members = self.0.paths().take_while(|path| self.member_size().is_none() || path.exists());
        let drivers = self.0.scheme.drivers().cycle();
        members
            .zip(drivers)
            .filter(|(path, driver)| path.exists() && !driver.is_only_in_memory())
            .map(|it| it.0)
            .collect()
    }

    fn first(&self) -> PathBuf {
        self.0.paths().next().expect("there is a member for the superblock")
    }

    pub fn leave_to_parent(&self) {
        for member in self.0.opened.try_borrow().iter().flat_map(|opened| opened.values()) {
            if let Opened::Core(core) = member {
                core.forget_store();
            }
        }
    }

    /// The handle of the member that `H5Pset_family_offset` or `H5Pset_multi_type` has chosen.
    pub fn handle(&self, choice: &FileTuning) -> io::Result<*mut c_void> {
        let key = match &*self.0.info.borrow() {
            Stored::Family { member_size } => choice.family_offset.checked_div(*member_size).map(|it| it as usize),
            Stored::Multi(multi) => {
                let kind = u8::try_from(choice.multi_type).ok().filter(|kind| *kind <= KINDS);
                kind.map(|kind| multi.member(kind.max(SUPERBLOCK)).kind.into())
            }
            Stored::Unknown => None,
        };
        let mut opened = self.0.opened.borrow_mut();
        match key.and_then(|key| opened.get_mut(&key)).ok_or_else(|| invalid("the file has no such member".into()))? {
            Opened::Core(core) => Ok(core.handle()),
            Opened::Disk { handle: Some(handle), .. } => Ok(handle.as_ptr()),
            Opened::Disk { descriptor, is_stream, is_writable, handle } => {
                let made = DriverHandle::of_descriptor(*descriptor, *is_stream, *is_writable)?;
                Ok(handle.insert(Box::new(made)).as_ptr())
            }
        }
    }

    pub fn close_handles(&self) {
        for member in self.0.opened.borrow().values() {
            if let Opened::Disk { handle: Some(handle), .. } = member {
                handle.close();
            }
        }
    }

    fn open_family(&self, names: &Pattern, list: &Rc<FileAccessList>, opening: Opening) -> io::Result<Members> {
        let given = self.member_size().unwrap_or(0);
        let no_size = || invalid("a new family needs a size for its members".into());
        if given == 0 && matches!(opening.mode, Mode::Truncate | Mode::CreateNew) {
            return Err(no_size());
        }
        let (this, names, list) = (self.clone(), names.clone(), Confined::new(list.clone()));
        let open = move |number, mode| this.0.open(number, &names.path(number), &list, Opening { mode, ..opening });
        let mut members = Members::numbered(Box::new(open), opening.mode)?;
        let member_size = match (stored_driver_info(&members), members.seams()) {
            (Some(Stored::Family { member_size: stored }), _) if given != 0 && given != stored => {
                return Err(invalid(format!("the family's members have {stored} bytes, and the list says {given}")));
            }
            (Some(Stored::Family { member_size }), _) | (_, h5keel_io::Seams::Every(member_size)) => member_size,
            // HDF5 1.6 recorded no size.
            _ => given.max(members.size()?),
        };
        members.set_member_size(Some(member_size).filter(|size| *size > 0).ok_or_else(no_size)?);
        self.0.info.replace(Stored::Family { member_size });
        Ok(members)
    }
}

impl Scheme {
    fn drivers(&self) -> impl Iterator<Item = &Driver> + Clone {
        let lists = match self {
            Self::Family { list, .. } => vec![&**list],
            Self::Multi { given, asked, .. } => {
                asked.members.iter().map(|it| &given[usize::from(it.kind)].access).collect()
            }
        };
        lists.into_iter().map(|list| &list.engine.driver)
    }
}

/// The members of a multi file by their kinds, or why they could not be opened.
type ByKind = BTreeMap<u8, io::Result<Box<dyn Storage>>>;

/// Takes the members of `multi` in the order of their addresses, and returns their kinds in that order too.
fn arrange(
    multi: &Multi,
    mut take: impl FnMut(&Member) -> io::Result<Option<Box<dyn Storage>>>,
) -> io::Result<(Members, Vec<u8>)> {
    let damaged = || io::Error::new(ErrorKind::InvalidData, "the file's record of its members is damaged");
    let seams = seams_of(&Stored::Multi(multi.clone())).ok_or_else(damaged)?;
    let mut members: Vec<_> = multi.members.iter().collect();
    members.sort_by_key(|member| member.start);
    let first = take(members[0])?.ok_or_else(damaged)?;
    let later = members[1..].iter().map(|member| take(member)).collect::<io::Result<_>>()?;
    Ok((Members::apart(seams, first, later), members.iter().map(|member| member.kind).collect()))
}

impl State {
    /// Those of a family have no end.
    fn paths(&self) -> Box<dyn Iterator<Item = PathBuf> + '_> {
        match &self.scheme {
            Scheme::Family { names, .. } => Box::new((0..).map(|number| names.path(number))),
            Scheme::Multi { name, asked, .. } => Box::new(asked.members.iter().filter_map(|it| named(&it.name, name))),
        }
    }

    fn open(&self, key: usize, path: &Path, list: &FileAccessList, opening: Opening) -> io::Result<Box<dyn Storage>> {
        let whole = self.directory.join(path);
        let named = |cause: io::Error| io::Error::new(cause.kind(), format!("the member {path:?}: {cause}"));
        let (storage, opened) = match list.engine.driver {
            Driver::Core { increment, backing_store } => {
                let core = Core::new(list, increment, backing_store);
                (core.open(&whole, opening).map_err(named)?, Opened::Core(core))
            }
            ref driver => {
                let storage = Posix.open(&whole, opening).map_err(named)?;
                let (descriptor, is_writable) = (storage.descriptor(), opening.mode.is_writable());
                (storage, Opened::Disk { descriptor, is_stream: *driver == Driver::Stdio, is_writable, handle: None })
            }
        };
        self.opened.borrow_mut().insert(key, opened);
        Ok(storage)
    }

    /// As in stock, the members that the list names come first, and then what the file records overrules the list.
    fn open_multi(&self, opening: Opening) -> io::Result<Box<dyn Storage>> {
        let Scheme::Multi { name, given, asked, relax } = &self.scheme else { unreachable!("it is a multi file") };
        let open = |member: &Member| {
            let path = named(&member.name, name).ok_or(ErrorKind::NotFound)?;
            self.open(member.kind.into(), &path, &given[usize::from(member.kind)].access, opening)
        };
        // A failure at the first member leaves the others untouched.
        let is_new = matches!(opening.mode, Mode::Truncate | Mode::CreateNew);
        let mut found = ByKind::new();
        let (members, kinds) = arrange(asked, |member| match open(member) {
            Err(cause) if cause.kind() == ErrorKind::NotFound && member.start > 0 && !is_new => {
                found.insert(member.kind, Err(cause));
                Ok(None)
            }
            outcome => outcome.map(Some),
        })?;
        let is_empty = members.size()? == 0;
        let stored = stored_driver_info(&members);
        let (first, later) = members.into_members();
        found.extend(kinds[1..].iter().zip(later).filter_map(|(kind, storage)| Some((*kind, Ok(storage?)))));
        let multi = match stored {
            Some(Stored::Multi(multi)) => multi,
            _ if is_empty => asked.clone(),
            // The engine tells whether the first member is a whole file.
            _ => return Ok(first),
        };
        let mut first = Some(first);
        let (members, _) = arrange(&multi, |member| {
            // A file's own names may lead only to its neighbours.
            let is_near = member.name.starts_with(b"%s") && !member.name.contains(&b'/');
            let outcome = match found.remove(&member.kind) {
                _ if member.start == 0 => return Ok(first.take()),
                Some(Ok(storage)) => Ok(storage),
                _ if is_near => open(member),
                failure => failure.unwrap_or_else(|| Err(invalid("the file has a member that the list lacks".into()))),
            };
            match outcome {
                Err(cause) if cause.kind() == ErrorKind::NotFound && *relax && opening.mode == Mode::Read => Ok(None),
                outcome => outcome.map(Some),
            }
        })?;
        self.opened.borrow_mut().retain(|kind, _| !found.contains_key(&(*kind as u8)));
        self.info.replace(Stored::Multi(multi));
        Ok(Box::new(members))
    }
}

/// It was made for one name, and needs no path.
impl Volume for Divided {
    fn open(&self, _: &Path, opening: Opening) -> io::Result<Box<dyn Storage>> {
        // Some member of what is already there would be emptied, or a part of the new file left behind.
        if opening.mode == Mode::CreateNew && self.0.paths().take(MEMORY_TYPES).any(|path| path.exists()) {
            return Err(io::Error::from_raw_os_error(libc::EEXIST));
        }
        match &self.0.scheme {
            Scheme::Family { names, list } => Ok(Box::new(self.open_family(names, list, opening)?)),
            Scheme::Multi { .. } => self.0.open_multi(opening),
        }
    }

    fn file_system(&self, _: &Path) -> FileSystem {
        Posix.file_system(&self.0.directory.join(self.first()))
    }

    fn has_directories(&self) -> bool {
        false
    }
}
