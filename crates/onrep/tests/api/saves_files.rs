//! Saves on a disk, and in the background.

use std::fs;
use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

use onrep::prelude::*;
use onrep::save::{Autosave, Load, SaveError, Saving};

use crate::saves::{Marker, server, text_of};

fn names(folder: &Path) -> Vec<String> {
    let name = |entry: std::io::Result<fs::DirEntry>| entry.unwrap().file_name().into_string();
    fs::read_dir(folder).unwrap().map(|entry| name(entry).unwrap()).collect()
}

/// A save that has written its text but not yet replaced the file, until the sender is dropped.
fn held_save(server: &Server, file: &Path) -> (Saving, mpsc::Sender<()>) {
    let ((release, held), (tell, written)) = (mpsc::channel(), mpsc::channel());
    let hold = move |done| {
        if done == 1.0 {
            _ = (tell.send(()), held.recv());
        }
    };
    let saving = server.snapshot().on_progress(hold).save_in_background(file);
    written.recv().unwrap();
    (saving, release)
}

#[test]
fn the_previous_save_stays_whole_while_the_game_runs_beside_the_next() {
    let (folder, mut server) = (tempfile::tempdir().unwrap(), server());
    let file = folder.path().join("world.json");
    server.save(&file).unwrap();
    let previous = text_of(&server);
    let marker = server.world_mut().spawn(Marker { count: 1 }).unwrap();
    let (next, (saving, release)) = (text_of(&server), held_save(&server, &file));
    server.world_mut()[marker].count = 2;
    server.send(Duration::ZERO);
    assert!(!saving.is_finished());
    assert_eq!(fs::read_to_string(&file).unwrap(), previous);
    drop(release);
    saving.wait().unwrap();
    assert_eq!(fs::read_to_string(&file).unwrap(), next);
    assert_eq!(names(folder.path()), ["world.json"]);
}

#[test]
fn a_slow_save_does_not_replace_a_later_one() {
    let (folder, mut server) = (tempfile::tempdir().unwrap(), server());
    let file = folder.path().join("world.json");
    let (saving, release) = held_save(&server, &file);
    server.world_mut().spawn(Marker::default()).unwrap();
    server.save(&file).unwrap();
    assert_eq!(names(folder.path()).len(), 2, "the running save keeps its temporary file");
    drop(release);
    saving.wait().unwrap();
    assert_eq!(fs::read_to_string(&file).unwrap(), text_of(&server));
    assert_eq!(names(folder.path()), ["world.json"]);
}

#[test]
fn what_a_killed_save_left_is_cleared_by_the_next() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(".world.json.a1b2c3.saving"), "{").unwrap();
    server().save(folder.path().join("world.json")).unwrap();
    assert_eq!(names(folder.path()), ["world.json"]);
}

/// A folder in the file's place stands for a scanner that holds the file open on Windows.
#[test]
fn a_save_that_cannot_take_the_files_name_is_kept_until_a_later_one_is_whole() {
    let (folder, mut server) = (tempfile::tempdir().unwrap(), server());
    let file = folder.path().join("world.json");
    server.world_mut().spawn(Marker { count: 1 }).unwrap();
    let (saving, release) = held_save(&server, &file);
    fs::create_dir(&file).unwrap();
    drop(release);
    let error = saving.wait().unwrap_err();
    let SaveError::Io { kept: Some(kept), .. } = &error else { panic!("{error}") };
    assert!(error.to_string().contains(kept.to_str().unwrap()), "{error}");
    assert_eq!(fs::read_to_string(kept).unwrap(), text_of(&server));

    fs::remove_dir(&file).unwrap();
    let (saving, release) = held_save(&server, &file);
    assert!(kept.exists(), "the next save may yet fail");
    drop(release);
    saving.wait().unwrap();
    assert_eq!(names(folder.path()), ["world.json"]);
}

#[test]
fn a_failure_names_the_file() {
    let (folder, mut server) = (tempfile::tempdir().unwrap(), server());
    let file = folder.path().join("missing/world.json");
    assert!(server.save(&file).unwrap_err().to_string().contains("world.json"));
    assert!(server.save(folder.path()).unwrap_err().to_string().contains("not a plain file"));
    assert!(server.load(&file).unwrap_err().is_not_found());
    assert!(server.snapshot().write_to(&mut [0; 10][..]).is_err());
}

#[cfg(unix)]
#[test]
fn links_and_permissions_survive_a_save() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let (folder, server) = (tempfile::tempdir().unwrap(), server());
    let (file, link) = (folder.path().join("world.json"), folder.path().join("link"));
    fs::write(&file, "").unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&file, &link).unwrap();
    server.save(&link).unwrap();
    assert_eq!(fs::read_to_string(&file).unwrap(), text_of(&server));
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn an_autosave_keeps_its_interval_and_reports_each_result() {
    let (folder, mut server) = (tempfile::tempdir().unwrap(), server());
    let file = folder.path().join("later/world.json");
    let mut autosave = Autosave::new(&file, Duration::from_secs(60));
    let mut update = |autosave: &mut Autosave, seconds| {
        server.send(Duration::from_secs(seconds));
        autosave.update(&server)
    };
    assert!(
        [0, 59].iter().all(|at| update(&mut autosave, *at).is_none() && autosave.wait().is_ok())
    );
    let result = std::iter::repeat_with(|| update(&mut autosave, 60)).flatten().next();
    assert!(result.unwrap().is_err());
    fs::create_dir(file.parent().unwrap()).unwrap();
    assert!(update(&mut autosave, 119).is_none() && autosave.wait().is_ok() && !file.exists());
    assert!(update(&mut autosave, 120).is_none() && autosave.wait().is_ok());
    server.load(&file).unwrap();
    assert_eq!(server.world().time(), Duration::from_secs(120));
}

#[test]
fn progress_rises_to_one() {
    let (mut server, (tell, told)) = (server(), mpsc::channel());
    (0..10_000).for_each(|count| _ = server.world_mut().spawn(Marker { count }));
    let text = server.snapshot().on_progress(move |done| tell.send(done).unwrap()).to_json();
    let mut loading = Vec::new();
    server.load_json(text.unwrap(), Load::new().on_progress(|done| loading.push(done))).unwrap();
    for shares in [told.iter().collect(), loading] {
        assert!(shares.len() > 2 && shares.is_sorted() && shares.ends_with(&[1.0]), "{shares:?}");
    }
}
