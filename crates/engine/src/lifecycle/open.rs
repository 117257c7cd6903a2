//! Creating and opening a file. Rank 0 goes first, and tells the others what it found.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use h5keel_common::report::{Meter, Operation};
use h5keel_common::settings::{Backend, Hints, Log, Settings, spell_stripe_count};
use h5keel_format::driver_info::{DriverInfo, RAW_DATA};
use h5keel_format::message::FileSpaceInfo;
use h5keel_format::superblock::{BEING_CHANGED, Extension, ORIGIN_LEN, Superblock};
use h5keel_format::{FormatError, Source};
use h5keel_io::{
    Caching, FileSystem, Lock, MAX_FILE_LEN, Mode, OneMount, Opening, SKEW, Seams, Volume, Wish, has_driver_prefix,
};
use h5keel_protocol::{Spread, Team, Watchdog};

use super::attach::Attachment;
use super::background::await_close;
use super::calls::tear_down;
use super::request::{Environment, Intent};
use super::root::{create_root, load_root};
use super::settings::Proposal;
use super::site::site;
use super::welcome::{Welcome, welcome};
use crate::cores::{self, Cores};
use crate::disk::Disk;
use crate::error::{Call, Error, Result};
use crate::file::{Collective, File, History, Local, Replica, Reporter, Setup, Structural, Tenure};
use crate::journal::Journal;
use crate::metadata::{Metadata, Watch, check_readable, find_superblock, readable_end};
use crate::properties::{Driver, FileAccess, FileCreation, FormatVersion};
use crate::space::{Apart, Rules, Space};
use crate::transfer::plan::Site;

/// Whether the file has an HDF5 signature. Fails if it cannot be read.
pub fn is_hdf5(volume: Rc<dyn Volume>, path: &Path) -> Result<bool> {
    let disk = Disk::open(volume, path.to_owned(), Opening::plain(Mode::Read))?;
    match find_superblock(&disk, path) {
        Err(Error::NotHdf5(_)) => Ok(false),
        Ok(_) | Err(Error::Format(_)) => Ok(true),
        Err(other) => Err(other),
    }
}

/// # Collective
/// A rank whose arguments were bad passes the error as `request`, so that the others do not wait for it.
pub fn open(environment: Environment, request: Result<(&Path, Intent<'_>)>, access: &FileAccess) -> Result<Rc<File>> {
    let name = request.as_ref().map_or(PathBuf::new(), |(name, _)| name.to_path_buf());
    let (mut team, settings, intent) =
        agree_on_request(&environment, &name, request.map(|(_, intent)| intent), access)?;
    let meter = if settings.report.is_some() { Meter::start() } else { Meter::default() };
    let _span = meter.operation(Operation::Open);
    team.watchdog = watchdog(&name, &settings);
    team.meter = meter.clone();
    let mask = cores::mask();
    let own = team.discover(&mask);
    let cores = Cores::new(mask, own, team.topology.members, settings.threads);

    let defaults = FileCreation::default();
    let mut opener = Opener { environment, team, settings, name, intent, access };
    let mut call = Call::new(&opener.team);
    let (disk, welcome) = opener.reach_file(&mut call)?;
    if matches!(intent, Intent::Write) && welcome.superblock.is_empty() {
        // Stock makes a new file of an empty one that is opened to write.
        opener.intent = Intent::Create { properties: &defaults, exclusive: false };
    }
    let found = opener.read_metadata(&mut call, disk, &welcome)?;
    drop(call);
    let intent = opener.intent;
    let file = Rc::new(opener.assemble(found, &welcome, cores));

    let mut call = Collective::following(&file, &Structural::enter(&file).vouch(welcome.job));
    match intent {
        Intent::Create { properties, .. } => create_root(&call, properties)?,
        _ => load_root(&mut call)?,
    }
    drop(call);
    Ok(file)
}

fn watchdog(name: &Path, settings: &Settings) -> Watchdog {
    Watchdog {
        file: name.display().to_string(),
        call: "H5Fcreate or H5Fopen".into(),
        warn_after: settings.warn_after,
        abort_after: settings.timeout,
    }
}

/// # Collective
/// Makes sure that all ranks ask for the same, and gives them rank 0's settings.
fn agree_on_request<'a>(
    environment: &Environment,
    name: &Path,
    intent: Result<Intent<'a>>,
    access: &FileAccess,
) -> Result<(Team, Settings, Intent<'a>)> {
    let hints = environment.mpi.iter().flat_map(|mpi| mpi.hints.0.iter().cloned());
    let mut proposal = Proposal::new(environment.comm.rank(), hints.chain(environment.variables.iter().cloned()));
    proposal.settings.is_async = access.is_async;
    let team = Team::new(environment.comm.clone(), watchdog(name, &proposal.settings));
    let mut call = Call::new(&team);
    let intent = call.attempt(|| intent);
    let deed = Spread::new(team.rank(), intent.map(|intent| intent.deed(name, access)).unwrap_or_default());
    let ((deed, proposal), outcome) =
        call.agree((deed, proposal), |lower, upper| (lower.0.merge(upper.0), lower.1.merge(upper.1)));
    drop(call);
    outcome?;
    if let Some((other, theirs)) = deed.other {
        return Err(Error::Disagreement { ranks: [0, other], deeds: [deed.first.1, theirs], quiet: !team.is_root() });
    }
    if team.is_root() {
        proposal.warnings().for_each(|line| proposal.settings.warn_once(&environment.warned, line));
    }
    Ok((team, proposal.settings, intent.expect("no rank has failed")))
}

/// An open on which all ranks have agreed.
struct Opener<'a> {
    environment: Environment,
    team: Team,
    settings: Settings,
    name: PathBuf,
    intent: Intent<'a>,
    access: &'a FileAccess,
}

impl Opener<'_> {
    fn is_parallel(&self) -> bool {
        self.access.driver == Driver::Mpi || !self.team.is_solo()
    }

    fn wish(&self) -> Wish {
        let Settings { stripe_size: size, stripe_count: count, .. } = self.settings;
        Wish { ranks: self.team.size(), nodes: self.team.topology.nodes, size, count }
    }

    /// MPI-IO, if the file is opened through MPI.
    fn mpi_io(&self) -> Option<Rc<dyn Volume>> {
        self.environment.mpi.clone().map(|mpi| (mpi.volume)(with_striping(mpi.hints, &self.settings)))
    }

    fn lock(&self) -> Lock {
        match self.intent {
            _ if !self.settings.locking.unwrap_or(self.access.use_locking) => Lock::None,
            Intent::Read { beside_writer: true } => Lock::None,
            // As in stock HDF5, several jobs may open a file through MPI, each to fill its own part.
            _ if self.is_parallel() => Lock::Shared,
            _ => Lock::Sole,
        }
    }

    /// # Collective
    /// Rank 0 opens the file and tells what it has found. Then the other ranks attach to the same file, and a
    /// failure in that may be left in the `call`.
    fn reach_file(&self, call: &mut Call<'_>) -> Result<(Disk, Welcome)> {
        let wants_mpi_io = self.settings.storage == Backend::MpiIo || has_driver_prefix(&self.name);
        let by_mpi = wants_mpi_io.then(|| self.mpi_io()).flatten();
        let must_open_now = by_mpi.is_some();
        let given = self.environment.volume.clone().or(by_mpi);
        let is_posix = given.is_none();
        let volume = given.unwrap_or_else(|| {
            Rc::new(if self.is_parallel() { OneMount::for_job(self.wish()) } else { OneMount::default() })
        });
        // Ranks open the file when they first need it, by when the program may have changed directory.
        let absolute = std::path::absolute(&self.name).ok().filter(|_| !must_open_now && volume.has_directories());
        let attachment = Attachment {
            team: &self.team,
            told: FileSystem::told(self.settings.storage).filter(|_| volume.has_directories()),
            volume,
            path: absolute.as_ref().unwrap_or(&self.name),
            mode: self.intent.mode(),
            is_parallel: self.is_parallel(),
            must_open_now,
        };

        let mut first = None;
        let welcome = call.by_root(|| {
            if self.settings.background.is_some() {
                await_close(attachment.path);
            }
            let mount = attachment.look();
            let is_made = is_posix && !mount.has_layouts && self.create_striped(attachment.path)?;
            let mode = if is_made { Mode::Write } else { self.intent.mode() };
            let disk = first.insert(attachment.disk(mount.kind(), mode, self.lock()).open_now()?);
            welcome(disk, &self.name, self.intent, attachment.hold(disk, mount)?)
        })?;
        let disk = attachment.join(call, first, &welcome.hold)?;
        Ok((disk, welcome))
    }

    /// Beyond Lustre, only MPI-IO knows how to stripe a file, as it creates one. Returns whether it has. If it cannot,
    /// our own open says why.
    fn create_striped(&self, path: &Path) -> Result<bool> {
        let is_wanted = self.settings.stripe_size.or(self.settings.stripe_count).is_some();
        if is_wanted
            && matches!(self.intent, Intent::Create { .. })
            && let Some(striper) = self.mpi_io()
            && let Ok(mut created) = Disk::open(striper, path.to_owned(), Opening::plain(Mode::CreateNew))
        {
            return created.close().map(|()| true);
        }
        Ok(false)
    }

    fn superblock(&self, welcome: &Welcome) -> Result<Superblock> {
        let Intent::Create { properties, .. } = self.intent else {
            return Ok(Superblock::decode(&welcome.superblock, welcome.base)?);
        };
        let version = if self.access.oldest_format >= FormatVersion::V1_10 { 3 } else { 2 };
        let mut superblock = Superblock::new(version, properties.widths, properties.user_block);
        superblock.flags = BEING_CHANGED;
        Ok(superblock)
    }

    /// # Collective
    /// Rank 0 reads the superblock's extension for all. The agreement also carries the `call`'s earlier failures.
    fn read_extension(&self, call: &mut Call<'_>, metadata: &Metadata, superblock: &Superblock) -> Result<Extension> {
        let read = |source: &dyn Source| metadata.read_extension(source, superblock);
        let recorded = self.team.is_root().then(|| call.attempt(|| metadata.record(read))).flatten();
        let (blocks, outcome) = call.agree(recorded.map(|(_, blocks)| blocks), Option::or);
        outcome?;
        metadata.share(blocks.unwrap_or_default());
        let mut extension = metadata.read(read)?;
        if let Intent::Create { properties, .. } = self.intent {
            extension.driver = self.access.members.as_ref().map(|members| members.info.clone());
            extension.k = properties.btree_k;
            extension.file_space = Some(properties.space.unbinding()).filter(|space| *space != FileSpaceInfo::DEFAULT);
        }
        check_readable(&extension, &metadata.disk.borrow())?;
        if let (Intent::Write, Some(kind)) = (self.intent, extension.forbidding) {
            return Err(FormatError::UnknownMessage(kind).into());
        }
        Ok(extension)
    }

    /// # Collective
    fn read_metadata(&self, call: &mut Call<'_>, mut disk: Disk, welcome: &Welcome) -> Result<Found> {
        let superblock = self.superblock(welcome)?;
        let is_new = welcome.superblock.is_empty();
        disk.base = superblock.base;
        disk.job = welcome.job;
        disk.expects_peers = self.access.expects_peers;
        if !is_new {
            disk.set_caching(Caching::bypassed_if(superblock.has_writer()));
        }
        let readable = if is_new { 0 } else { readable_end(&superblock, welcome.size) };
        let mut metadata = Metadata::new(disk, superblock.widths, readable, self.environment.filters.clone());
        metadata.tears = welcome.tears.clone();
        let extension = self.read_extension(call, &metadata, &superblock)?;
        if !is_new {
            metadata.watch.replace(Some(Watch::new(superblock.clone())?));
        }
        let apart = raw_member(&metadata.disk.borrow(), &superblock, &extension)?;
        Ok(Found { superblock, metadata, extension, apart })
    }

    /// The replica and the allocator that every rank starts with.
    fn replica(&self, superblock: &Superblock, welcome: &Welcome, site: &Site, seams: Seams) -> (Replica, Space) {
        let rules = Rules {
            base: superblock.base,
            limit: superblock.max_end(),
            block: site.block,
            skew: if site.local { SKEW } else { 0 },
            alignment: self.access.alignment,
            threshold: self.access.alignment_threshold,
            may_have_readers: matches!(self.access.driver, Driver::Posix | Driver::Stdio | Driver::Mpi),
            seams,
        };
        let (end, history) = if welcome.superblock.is_empty() {
            let tenure = Tenure::Owner { is_sure: welcome.is_locked };
            (superblock.encoded_len() + ORIGIN_LEN, History { tenure, ..History::default() })
        } else {
            // A killed writer leaves data past the end address, and fresh space must read as zeros.
            let end = superblock.end.max(welcome.size.saturating_sub(superblock.base));
            let history = History {
                is_on_disk: true,
                has_tail: end > superblock.end,
                was_left_open: superblock.is_being_changed(),
                ..History::default()
            };
            (end, history)
        };
        (Replica::new(history, self.access.oldest_format, self.access.newest_format), Space::new(rules, end))
    }

    fn assemble(
        self,
        Found { superblock, metadata, extension, apart }: Found,
        welcome: &Welcome,
        cores: Cores,
    ) -> File {
        let site = site(&self.team, &self.settings, self.access, &welcome.medium);
        let (replica, mut space) = self.replica(&superblock, welcome, &site, metadata.disk.borrow().seams());
        space.apart = apart;
        let Self { environment, team, settings, name, intent, access } = self;
        metadata.disk.borrow().unpublished.set(space.end());
        let file_system = welcome.medium.file_system;
        if team.is_root() {
            let ranks = team.size();
            let nodes = team.topology.nodes;
            let kind = file_system.name();
            let deed = intent.deed(&name, access);
            settings.say(Log::Info, format_args!("{deed} on {ranks} ranks, {nodes} nodes, {kind} file system"));
        }
        let local = Local::new(superblock, Journal::new(&metadata.disk.borrow(), team.rank(), team.size()));
        let reporter = Reporter::new(&settings, file_system, team.meter.age(), environment.warned);
        let has_cheap_locks = site.local && welcome.medium.has_descriptor;
        let setup = Setup {
            has_cheap_locks,
            name,
            access: access.clone(),
            settings,
            extension,
            filters: environment.filters,
            site,
            cores,
        };
        File::new(setup, team, metadata, (replica, space), local, reporter, tear_down)
    }
}

/// What all ranks have read of a file by the time that it is open.
struct Found {
    superblock: Superblock,
    metadata: Metadata,
    extension: Extension,
    apart: Option<Apart>,
}

/// The member that a multi file keeps raw data in, unless that is its first.
fn raw_member(disk: &Disk, superblock: &Superblock, extension: &Extension) -> Result<Option<Apart>> {
    let Some(DriverInfo::Multi(multi)) = &extension.driver else { return Ok(None) };
    let member = multi.member(RAW_DATA);
    let Some(start) = member.start.checked_sub(disk.base).filter(|_| member.start > 0) else { return Ok(None) };
    let limit = (disk.seams().member(member.start).1.end - disk.base).min(start.saturating_add(MAX_FILE_LEN));
    // A killed writer leaves data past the recorded end. A reader may do without the member.
    let written = if disk.is_writable() { disk.end_at(start)? } else { start };
    Ok(Some(Apart::new(start..limit.min(superblock.max_end()), written.max(start.saturating_add(member.len)))))
}

/// The hints, with any striping that came from the environment.
fn with_striping(mut hints: Hints, settings: &Settings) -> Hints {
    hints.0.extend(settings.stripe_size.map(|size| ("striping_unit".into(), size.to_string())));
    hints.0.extend(settings.stripe_count.map(|count| ("striping_factor".into(), spell_stripe_count(count))));
    hints
}

#[cfg(test)]
mod tests {
    use h5keel_format::header::{Header, Prefix};
    use h5keel_format::message::{Message, Target, flag};
    use h5keel_sim::Image;

    use super::*;
    use crate::properties::{LinkAccess, LinkCreation};

    #[test]
    fn an_end_address_near_the_largest_number_leads_to_no_overflow() {
        let mut superblock = Superblock::new(3, h5keel_format::Widths { offset: 8, length: 8 }, 0);
        superblock.end = u64::MAX - 1;
        let opening = Opening::plain(Mode::Read);
        let disk = Disk::lazy(Rc::new(h5keel_io::Memory::default()), "vast.h5".into(), opening);
        let metadata = Metadata::new(disk, superblock.widths, readable_end(&superblock, 0), Rc::default());
        let outcome = metadata.reader(metadata.end.get()).read(u64::MAX - 99, 8);
        assert!(matches!(outcome, Err(FormatError::PastEnd { .. })), "{outcome:?}");
    }

    #[test]
    fn an_unknown_message_in_the_extension_stops_a_writer_or_is_marked() {
        let scratch = tempfile::tempdir().unwrap();
        let path = scratch.path().join("later.h5");
        let open = |intent| {
            let comm = Rc::new(h5keel_protocol::Solo);
            let (volume, variables, mpi, filters, warned) = Default::default();
            let environment = Environment { comm, volume, variables, mpi, filters, warned };
            super::open(environment, Ok((&path, intent)), &FileAccess::default())
        };
        let properties = &FileCreation::default();
        open(Intent::Create { properties, exclusive: true }).unwrap().close().unwrap();
        let extend = |flags| {
            let mut image = Image::load(&path);
            image.superblock.extension = image.add_object(&Prefix::default(), &[Message::new(0x7f, flags, Vec::new())]);
            image.save(&path);
        };

        extend(flag::FAIL_IF_UNKNOWN_ON_WRITE);
        open(Intent::Read { beside_writer: false }).unwrap().close().unwrap();
        assert!(matches!(open(Intent::Write), Err(Error::Format(FormatError::UnknownMessage(0x7f)))));

        extend(flag::MARK_IF_UNKNOWN);
        let file = open(Intent::Write).unwrap();
        let creation = LinkCreation::default();
        let spot = file.root().prepare_link(b"new", &creation, &LinkAccess::default()).unwrap();
        spot.link(Target::Soft(b"/".into())).unwrap();
        file.close().unwrap();
        let image = Image::load(&path);
        let header = Header::read(&image, image.superblock.extension).unwrap();
        assert_eq!(header.messages[0].flags, flag::MARK_IF_UNKNOWN | flag::WAS_UNKNOWN);
    }
}
