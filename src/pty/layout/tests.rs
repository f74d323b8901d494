use super::*;

const SIDES: [Direction; 4] = [Direction::Left, Direction::Right, Direction::Up, Direction::Down];
const SCREEN: Rect = Rect::new(0, 1, 81, 20);

fn one_plus_two() -> Layout {
    let mut layout = Layout::default();
    layout.split(Tile::Conversation, Direction::Right, Tile::Pane(1));
    layout.split(Tile::Pane(1), Direction::Down, Tile::Pane(2));
    layout
}

#[test]
fn neighbours_and_dividers_are_found_by_side() {
    let arranged = one_plus_two().arrange(SCREEN);
    assert_eq!(arranged.area(Tile::Pane(2)), Some(Rect::new(41, 11, 40, 10)));
    assert_eq!(arranged.neighbour(Tile::Conversation, Direction::Right), Some(Tile::Pane(1)));
    assert_eq!(arranged.neighbour(Tile::Pane(2), Direction::Left), Some(Tile::Conversation));
    assert_eq!(arranged.neighbour(Tile::Pane(2), Direction::Up), Some(Tile::Pane(1)));
    assert_eq!(arranged.neighbour(Tile::Pane(2), Direction::Down), None);
    let between = arranged.divider_at(Position::new(60, 11));
    assert!(between.is_some());
    assert_eq!(arranged.divider_beside(Tile::Pane(1), Direction::Down), between);
    assert_eq!(arranged.divider_beside(Tile::Pane(2), Direction::Up), between);
    assert_eq!(arranged.divider_beside(Tile::Pane(1), Direction::Up), None);
}

#[test]
fn a_divider_moves_by_whole_cells_stops_short_of_the_edge_and_evens_out() {
    let mut layout = one_plus_two();
    let mut width_after = |change: &dyn Fn(&mut Layout, &Divider)| {
        let divider = layout.arrange(SCREEN).dividers[0].clone();
        change(&mut layout, &divider);
        layout.arrange(SCREEN).area(Tile::Pane(1)).unwrap().width
    };
    assert_eq!(width_after(&|layout, divider| layout.nudge(divider, -7)), 47);
    assert_eq!(width_after(&|layout, divider| layout.nudge(divider, 500)), 6);
    assert_eq!(width_after(&|layout, divider| layout.even(divider)), 40);
}

#[test]
fn after_any_edits_every_tile_is_there_once_and_every_cell_has_one_owner() {
    for seed in 0..150 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut layout, mut tiles) = (Layout::default(), vec![Tile::Conversation]);
        for id in 0..25 {
            let area = Rect::new(random.u16(..3), random.u16(..3), random.u16(..60), random.u16(..16));
            let divider = random.choice(layout.arrange(area).dividers);
            let tile = tiles[random.usize(..tiles.len())];
            match (random.u8(..6), divider) {
                (0, _) if tile != Tile::Conversation => {
                    layout.remove(tile);
                    tiles.retain(|kept| *kept != tile);
                }
                (1 | 2, Some(divider)) => layout.nudge(&divider, random.i32(-40..40)),
                (3, Some(divider)) => layout.even(&divider),
                _ => {
                    layout.split(tile, SIDES[random.usize(..4)], Tile::Pane(id));
                    tiles.push(Tile::Pane(id));
                }
            }
            let arranged = layout.arrange(area);
            assert_eq!(arranged.tiles.len(), tiles.len(), "seed {seed}");
            assert!(tiles.iter().all(|tile| arranged.area(*tile).is_some()), "seed {seed}");
            let lines = arranged.dividers.iter().filter(|divider| divider.axis == Axis::Columns);
            let mut owners = vec![0; 64 * 20];
            for part in arranged.tiles.iter().map(|tile| tile.1).chain(lines.map(|divider| divider.line)) {
                part.positions().for_each(|cell| owners[usize::from(cell.y * 64 + cell.x)] += 1);
            }
            assert!(
                area.positions().all(|cell| owners[usize::from(cell.y * 64 + cell.x)] == 1),
                "seed {seed}"
            );
            assert_eq!(owners.iter().sum::<u32>(), area.area(), "seed {seed}");
        }
    }
}
