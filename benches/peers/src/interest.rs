//! The sightings so far add up to exactly what [`Scene::sees`] says each client sees.
//!
//! Neither peer has spatial relevancy, so both get this grid and are told only the differences.
//! Its time counts as the server's, as onrep's own relevancy does.

use onrep_workloads::{Scene, Workload};

use crate::peer::Sighting;

/// Cells half the view distance wide cover a view's disc closely with few cells.
const CELLS_PER_VIEW: f32 = 2.0;

pub struct Interest {
    range: f32,
    edge: f32,
    columns: usize,
    /// Positions are kept beside the indices, so that a scan reads memory in order.
    cells: Vec<Vec<(usize, [f32; 2])>>,
    cell_of: Vec<usize>,
    seen: Vec<Vec<usize>>,
    /// All false between clients.
    was_seen: Vec<bool>,
    scratch: Vec<usize>,
}

impl Interest {
    /// Returns `None` for a workload whose clients see everything.
    pub fn new(workload: Workload, scene: &Scene) -> Option<Self> {
        let range = workload.view_distance()?;
        let columns = (workload.side() / range * CELLS_PER_VIEW) as usize + 1;
        let mut grid = Self {
            range,
            edge: workload.side() / 2.0,
            columns,
            cells: vec![Vec::new(); columns * columns],
            cell_of: Vec::new(),
            seen: Vec::new(),
            was_seen: vec![false; scene.actors().len()],
            scratch: Vec::new(),
        };
        for (index, actor) in scene.actors().iter().enumerate() {
            let cell = grid.insert(index, actor.pos);
            grid.cell_of.push(cell);
        }
        Some(grid)
    }

    /// Follows the scene's latest moves and appends what changed for each client.
    pub fn update(&mut self, scene: &Scene, clients: usize, sightings: &mut Vec<Sighting>) {
        for step in &scene.writes().moves {
            self.cells[self.cell_of[step.actor]].retain(|&(actor, _)| actor != step.actor);
            self.cell_of[step.actor] = self.insert(step.actor, step.pos);
        }
        self.seen.resize(clients, Vec::new());
        for client in 0..clients {
            if let Some(viewer) = scene.viewer(client) {
                self.look(client, scene.actors()[viewer].pos, sightings);
            }
        }
    }

    fn look(&mut self, client: usize, [x, _, z]: [f32; 3], sightings: &mut Vec<Sighting>) {
        let range = self.range;
        self.seen[client].iter().for_each(|&actor| self.was_seen[actor] = true);
        self.scratch.clear();
        for row in self.column(z - range)..=self.column(z + range) {
            for column in self.column(x - range)..=self.column(x + range) {
                for &(actor, [to_x, to_z]) in &self.cells[row * self.columns + column] {
                    if (to_x - x) * (to_x - x) + (to_z - z) * (to_z - z) <= range * range {
                        self.scratch.push(actor);
                        if !std::mem::take(&mut self.was_seen[actor]) {
                            sightings.push(Sighting { client, actor, visible: true });
                        }
                    }
                }
            }
        }
        for &actor in &self.seen[client] {
            if std::mem::take(&mut self.was_seen[actor]) {
                sightings.push(Sighting { client, actor, visible: false });
            }
        }
        std::mem::swap(&mut self.seen[client], &mut self.scratch);
    }

    fn insert(&mut self, actor: usize, [x, _, z]: [f32; 3]) -> usize {
        let cell = self.column(z) * self.columns + self.column(x);
        self.cells[cell].push((actor, [x, z]));
        cell
    }

    fn column(&self, metres: f32) -> usize {
        (((metres + self.edge) / self.range * CELLS_PER_VIEW) as usize).min(self.columns - 1)
    }
}
