//! Reads a report's data, as the page's own script does.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::folder::Folder;

const DATA_START: &str = r#"<script id="data" type="application/json">"#;

pub struct Page {
    pub html: String,
    pub data: Value,
}

#[derive(Clone, Debug, Default)]
pub struct Shown {
    pub type_name: String,
    pub is_owned: bool,
    pub place: Value,
    /// Each value is the text that the page shows.
    pub fields: BTreeMap<String, String>,
}

impl Page {
    /// The report of `game.replay`.
    #[track_caller]
    pub fn of(folder: &Folder, options: &str) -> Self {
        folder.text(&format!("replay report game.replay --html page.html {options}"));
        let html = String::from_utf8(folder.read("page.html")).unwrap();
        let (_, rest) = html.split_once(DATA_START).unwrap();
        let (data, _) = rest.split_once("</script").unwrap();
        Self { data: serde_json::from_str(data).unwrap(), html }
    }

    pub fn list(&self, key: &str) -> &[Value] {
        items(&self.data[key])
    }

    pub fn notes(&self) -> String {
        self.list("notes").iter().map(|note| text(note) + "\n").collect()
    }

    /// In seconds.
    pub fn sample_times(&self) -> Vec<f64> {
        self.list("samples").iter().map(|sample| sample["at"].as_f64().unwrap() / 1e6).collect()
    }

    /// The actors by id.
    pub fn at(&self, seconds: f64) -> BTreeMap<u64, Shown> {
        let count = self.sample_times().partition_point(|time| *time <= seconds);
        let mut actors = BTreeMap::new();
        for sample in &self.list("samples")[..count] {
            for row in items(&sample["ended"]) {
                assert!(actors.remove(&id(row)).is_some(), "{row} ends, but is not there");
            }
            for row in items(&sample["spawned"]) {
                let type_name = text(&self.list("types")[index(&row[1])]["name"]);
                let earlier = actors.insert(id(row), Shown { type_name, ..Shown::default() });
                assert!(earlier.is_none(), "{row} spawns, but is there");
            }
            for row in items(&sample["values"]) {
                for pair in items(row)[1..].chunks(2) {
                    self.set(actors.get_mut(&id(row)).unwrap(), index(&pair[0]), &pair[1]);
                }
            }
        }
        actors
    }

    fn set(&self, actor: &mut Shown, key: usize, value: &Value) {
        match key {
            0 => actor.is_owned = *value == true,
            1 => actor.place = value.clone(),
            _ => {
                let own_type = self.list("types").iter().find(|it| it["name"] == actor.type_name);
                let name = text(&own_type.unwrap()["fields"][key - 2]);
                match value.as_str() {
                    Some(value) => actor.fields.insert(name, value.into()),
                    None => actor.fields.remove(&name),
                };
            }
        }
    }
}

fn items(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().into()
}

fn index(value: &Value) -> usize {
    value.as_u64().unwrap() as usize
}

fn id(row: &Value) -> u64 {
    text(&row[0]).parse().unwrap()
}
