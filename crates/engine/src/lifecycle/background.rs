//! How the ranks of a file begin to write it in the background, and agree that its close may return early.

use std::path::Path;
use std::rc::Rc;

use h5keel_io::{Threads, is_being_closed};

use crate::background::{Backlog, Closing, Epilogue, Roster, Writer};
use crate::file::{Collective, File};
use crate::properties::Driver;
use crate::retry::poll;

/// # Collective
/// Lets a file that is open for writing leave work to the `writer`. If it cannot, all ranks are told why.
pub fn start_background(file: &File, writer: &Rc<Writer>) -> Result<(), &'static str> {
    let (disk, team, access) = (file.disk(), &file.team, &file.setup.access);
    // A rank that opens a file alone passes it on to its peers by closing it.
    if !file.is_writable() || file.is_closed() || access.expects_peers || disk.backlog.get().is_some() {
        return Ok(());
    }
    let is_plain = || {
        matches!(access.driver, Driver::Posix | Driver::Stdio | Driver::Mpi)
            && disk.storage().is_ok_and(|storage| storage.threads() == Threads::Any)
    };
    if !team.broadcast(team.is_root().then(is_plain)) {
        return Err("no thread of h5keel's may use MPI-IO, or a driver other than sec2, stdio and mpio");
    }
    let roster = if team.is_solo() { None } else { Some(join_roster(file)?) };
    let setting = file.setup.settings.background;
    disk.backlog.get_or_init(|| Backlog::new(writer.clone(), setting, disk.path().into(), roster, team.meter.clone()));
    Ok(())
}

/// # Collective
fn join_roster(file: &File) -> Result<Roster, &'static str> {
    let (disk, team) = (file.disk(), &file.team);
    let mut beside = disk.beside(&format!(".background-{:08x}", disk.job));
    let join = || Roster::join(beside.shared_storage().ok()?.clone(), beside.path().into(), team.rank(), team.size());
    let first = team.is_root().then(join);
    let is_made = team.broadcast(first.as_ref().map(Option::is_some));
    let roster = first.unwrap_or_else(|| is_made.then(join).flatten());
    let mine = (roster.is_some(), disk.file_system().is_coherent());
    let (have_joined, are_coherent) = team.reduce(mine, |lower, upper| (lower.0 & upper.0, lower.1 & upper.1));
    // A killed job leaves nothing behind. But NFS, for one, takes a file from other nodes together with its name.
    if beside.is_open() && (!have_joined || are_coherent && team.is_root()) {
        beside.remove();
    }
    let mut roster = roster.filter(|_| have_joined).ok_or(match is_made {
        true => "not all ranks see each other's record locks",
        false => "the ranks need a file with record locks in the same directory, and it cannot be made",
    })?;
    roster.is_named = !are_coherent;
    Ok(roster)
}

/// Waits while another process finishes a close that has returned early.
pub fn await_close(path: &Path) {
    let Ok(()) = poll(|| Ok::<_, std::convert::Infallible>(!is_being_closed(path)));
}

/// # Collective
/// Settles whether a close is to return early. It follows the replay, which may leave work to the thread.
pub fn plan_close(call: &Collective<'_>) {
    let file = call.file();
    let disk = file.disk();
    let Some(backlog) = disk.backlog.get() else { return };
    let is_sound = backlog.check().is_ok() && file.local.incomplete.borrow().is_none();
    let may = is_sound && backlog.may_return_early() && !file.setup.settings.sync;
    let is_announced = may && file.team.is_root() && disk.storage().is_ok_and(|storage| storage.announce_close());
    // Ranks often pass a serial file on, and the next one can wait only for a close that it can see.
    let may = may && (is_announced || !file.team.is_solo() || backlog.writer.is_asked());
    let (may, has_work) = *call.pool((may, backlog.has_work()), |lower, upper| (lower.0 & upper.0, lower.1 | upper.1));
    if may && has_work {
        backlog.plan_close();
    }
}

/// Leaves the rest of a close that has been planned, and has committed, to the thread. The caller must run the
/// result, which has the writer keep track of the close.
pub fn close_later(file: &File) -> impl FnOnce(Epilogue) + use<> {
    let (name, identity, is_root) = (file.setup.name.clone(), file.identity(), file.team.is_root());
    let (backlog, storage) = file.metadata.disk.borrow_mut().hand_over().expect("the close has been planned");
    let receipt = backlog.close(storage);
    move |epilogue| {
        let is_async = backlog.writer.is_asked();
        backlog.writer.follow(Closing { name, identity, is_root, is_async, receipt }, epilogue);
    }
}
