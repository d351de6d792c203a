"""One graph in the shapes that tools and publishers write it.

A shape is a heading and the pattern of a row: `a` and `b` are the ends as integers, `A` and `B` as
names, `w` and `x` a whole and a real weight, `c` the real one with a decimal comma, `i` and `n` the
row's number from 0 and from 1, `k` some other small number, `t` a time and `d` a date.
"""

import re
from typing import NamedTuple

import pandas as pd
import pytest

from reorderlab.errors import InputError
from reorderlab.io.formats import ReadOptions, read_edges
from reorderlab.io.tables.objects import adapt_table

ENDPOINTS = [
    (1, 2),
    (1, 3),
    (2, 3),
    (2, 4),
    (3, 5),
    (4, 5),
    (4, 6),
    (5, 7),
    (6, 7),
    (6, 8),
    (7, 8),
    (9, 10),
]
WEIGHTS = [4, 1, 2, 7, 3, 1, 6, 2, 5, 9, 3, 8]
NAMES = ["", "ash", "birch", "cedar", "elm", "fir", "hazel", "larch", "maple", "oak", "pine"]
ROWS = [
    {"a": a, "b": b, "A": NAMES[a], "B": NAMES[b], "w": w, "x": w + 0.5, "c": f"{w},5"}
    | {"i": i, "n": i + 1, "k": i % 3, "t": 1_500_000_000 + 977 * i, "d": f"2020-01-{i + 1:02}"}
    for i, ((a, b), w) in enumerate(zip(ENDPOINTS, WEIGHTS, strict=True))
]


class Shape(NamedTuple):
    heading: str
    row: str
    graph: str
    """Patterns of the right source, target and any weight, with | between them."""
    frame: dict | None = None
    """How pandas would be told to read it."""
    name: str = "g.txt"
    ending: str = ""

    def render_text(self):
        rows = "".join(self.row.format(**row) + "\n" for row in ROWS)
        return self.heading + "\n" * bool(self.heading) + rows + self.ending

    def list_expected_edges(self):
        cells = (self.graph.format(**row).split("|") for row in ROWS)
        return [(source, target, *map(float, weight)) for source, target, *weight in cells]


AB, ABW, ABX = "{a}|{b}", "{a}|{b}|{w}", "{a}|{b}|{x}"
NM, NMW, NMX = "{A}|{B}", "{A}|{B}|{w}", "{A}|{B}|{x}"
CSV, TSV, BLANKS, BARS = {}, {"sep": "\t"}, {"sep": " "}, {"sep": "|"}
BARE, EUROPEAN = {"header": None}, {"sep": ";", "decimal": ","}
MATRIX = "%%MatrixMarket matrix coordinate"

PLAIN = {
    "pandas": Shape(",source,target,weight", "{i},{A},{B},{x}", NMX, CSV),
    "pandas, own names": Shape(",follower,followed", "{i},{a},{b}", AB, CSV),
    "pandas, numbered with index": Shape(",0,1", "{i},{a},{b}", AB, CSV),
    "pandas, saved twice": Shape(",Unnamed: 0,u,v", "{i},{i},{a},{b}", AB, CSV),
    "pandas, float ids": Shape("src,dst,weight", "{a}.0,{b}.0,{x}", ABX, CSV),
    "R csv": Shape('"","from","to","weight"', '"{n}","{A}","{B}",{x}', NMX, CSV),
    "R csv2": Shape('"";"from";"to";"weight"', '"{n}";"{A}";"{B}";{c}', NMX, EUROPEAN),
    "R matrix": Shape('"","V1","V2"', '"{n}","{A}","{B}"', NM, CSV),
    "R matrix, no index": Shape('"V1","V2"', '"{A}","{B}"', NM, CSV),
    "R table": Shape('"V1" "V2"', '"{n}" {a} {b}', AB, BLANKS),
    "R table of names": Shape('"V1" "V2"', '"{n}" "{A}" "{B}"', NM, BLANKS),
    "R table, no quotes": Shape("V1\tV2\tV3", "{n}\t{a}\t{b}\t{x}", ABX, TSV),
    "igraph ncol": Shape("", "{A} {B} {x}", NMX, BLANKS | BARE, "g.ncol"),
    "networkx": Shape("", "{A} {B} {{}}", NM),
    "networkx attributes": Shape("", "{A} {B} {{'kind': 'a, b', 'weight': {x}}}", NMX),
    "networkx multigraph": Shape("source,target,key,weight", "{a},{b},0,{w}", ABW, CSV),
    "osmnx": Shape("u,v,key,osmid,highway,length", "{a},{b},0,{t},primary,{x}", ABX, CSV),
    "gephi": Shape(
        "Source;Target;Type;Id;Label;Weight", "{A};{B};Undirected;{i};;{c}", NMX, EUROPEAN
    ),
    "nodexl": Shape("Vertex 1,Vertex 2,Color,Edge Weight", "{A},{B},red,{w}", NMW, CSV),
    "cytoscape": Shape("source,interaction,target", "{A},pp,{B}", NM, CSV),
    "neo4j": Shape(":START_ID(P),:END_ID(P),:TYPE,weight:float", "{a},{b},KNOWS,{x}", ABX, CSV),
    "neo4j export": Shape('"_start","_end","_type"', '"{a}","{b}","KNOWS"', AB, CSV),
    "neo4j query": Shape("a.name,b.name", "{A},{B}", NM, CSV),
    "neptune": Shape("~id,~from,~to,~label,weight:Double", "e{i},{A},{B},knows,{x}", NMX, CSV),
    "string": Shape(
        "protein1 protein2 combined_score",
        "9606.ENSP{a} 9606.ENSP{b} {w}",
        "9606.ENSP{a}|9606.ENSP{b}|{w}",
        BLANKS,
    ),
    "string export": Shape(
        "#node1\tnode2\tnode1_string_id\tnode2_string_id\tscore",
        "{A}\t{B}\tE{a}\tE{b}\t{x}",
        NM,
        TSV,
    ),
    "hetionet": Shape("source\tmetaedge\ttarget", "G::{a}\tGiG\tG::{b}", "G::{a}|G::{b}", TSV),
    "ogb": Shape("", "{a},{b}", AB, BARE),
    "konect": Shape("% sym posweighted\n% 12 10 10", "{a} {b}  {w}\t{t}", ABW, name="out.g"),
    "network repository": Shape("", "{a},{b},{w},{t}", ABW, BARE, "g.edges"),
    "snap signed": Shape("# FromNodeId\tToNodeId\tSign", "{a}\t{b}\t{w}", ABW),
    "snap musae": Shape("id_1,id_2", "{a},{b}", AB, CSV),
    "snap twitch": Shape("numeric_id_1,numeric_id_2", "{a},{b}", AB, CSV),
    "snap biodata": Shape("# Drug\tGene", "{A}\t{B}", NM),
    "snap mooc": Shape("USERID\tTARGETID\tTIMESTAMP", "{a}\t{b}\t{t}", AB, TSV),
    "tntp": Shape("init_node\tterm_node\tcapacity\tlength", "{a}\t{b}\t{t}.5\t{w}", ABW, TSV),
    "spark": Shape("src,dst,relationship", "{A},{B},friend", NM, CSV, "part-00000.csv"),
    "spark, unnamed": Shape("_c0,_c1", "{A},{B}", NM, CSV),
    "power query": Shape("Column1,Column2", "{A},{B}", NM, CSV),
    "excel hint": Shape("sep=;\nVon;Nach;Gewicht", "{A};{B};{c}", NMX),
    "excel de": Shape("\ufeffQuelle;Ziel;Gewicht\r", "{A};{B};{c}\r", NMX, EUROPEAN),
    "excel fr, tabs": Shape("Départ\tArrivée\tPoids", "{A}\t{B}\t{c}", NMX, TSV | {"decimal": ","}),
    "excel, quoted comma": Shape("From,To,Distance (km)", '{A},{B},"{c}"', NMX),
    "excel, margins": Shape("Source,Target,,", "{A},{B},,", NM, CSV, ending=",,,\n"),
    "decimal comma": Shape("", "{A} {B} {c}", NMX),
    "decimal comma, numbers": Shape("", "{a} {b} {c}", ABX),
    "decimal comma, header": Shape("from to weight", "{A} {B} {c}", NMX),
    "full names": Shape("", "Dr {A} Jr,Dr {B} Jr,{w}", "Dr {A} Jr|Dr {B} Jr|{w}", BARE),
    "numbered names": Shape("", "Room {a},Room {b}", "Room {a}|Room {b}", BARE),
    "surnames first": Shape("", "{A}, J.;{B}, J.", "{A}, J.|{B}, J."),
    "apostrophes": Shape("source,target", "'{A},'{B}", "'{A}|'{B}", CSV),
    "handles": Shape("source,target", "@{A},@{B}", "@{A}|@{B}", CSV),
    "addresses": Shape("", "10.0.0.{a} 10.0.0.{b} {w}", "10.0.0.{a}|10.0.0.{b}|{w}"),
    "urls": Shape(
        "", "http://x.org/{A}#p\thttp://x.org/{B}#p", "http://x.org/{A}#p|http://x.org/{B}#p"
    ),
    "matlab table": Shape("EndNodes_1,EndNodes_2,Weight", "{A},{B},{x}", NMX, CSV),
    "matlab ascii": Shape("", "   {a:.7e}   {b:.7e}   {x:.7e}", ABX),
    "octave": Shape("# name: E\n# type: matrix\n# rows: 12\n# columns: 2", " {a} {b}", AB),
    "fortran": Shape("", "{a:12}{b:12}   {x:.8f}    ", ABX),
    "savetxt": Shape("# u,v,w", "{a:.18e},{b:.18e},{x:.18e}", ABX),
    "savetxt, weight first": Shape("# weight source target", "{w} {a} {b}", ABW),
    "scipy triples": Shape("row,col,data", "{a},{b},{w}", ABW, CSV),
    "ldbc snb": Shape(
        "Person.id|Person.id|creationDate", "{a}|{b}|{d}T10:00:00.000+0000", AB, BARS
    ),
    "ldbc": Shape("", "{a} {b} {x}", ABX, name="g.e"),
    "sociopatterns": Shape("t,i,j", "{t},{a},{b}", AB, CSV),
    "netzschleuder": Shape("# source, target, weight", "{a},{b},{w}", ABW),
    "bike trips": Shape("duration,start_station_id,end_station_id", "{t},{a},{b}", AB, CSV),
    "flights": Shape("year,carrier,origin,dest,distance", "2013,UA,{A},{B},{w}", NMW, CSV),
    "pgrouting": Shape("id,source,target,cost,reverse_cost", "{n},{a},{b},{x},-1", ABX, CSV),
    "tree": Shape("", "{n} {k} {w}", "{n}|{k}|{w}", BLANKS | BARE),
    "path with times": Shape("", "{i} {n} {w} {t}", "{i}|{n}|{w}", BLANKS | BARE),
    "star": Shape("", "0 {n} {w}", "0|{n}|{w}", BLANKS | BARE),
    "ratings": Shape("userId,movieId,rating,timestamp", "{a},10{b},{x},{t}", "{a}|10{b}|{x}", CSV),
    "tags": Shape("user,tag", "{a},{B}", "{a}|{B}", CSV),
    "contacts": Shape("time,node_a,node_b", "{t},{a},{b}", AB, CSV),
    "mail": Shape(
        "sender,recipient,count", "{A}@x.org,{B}@x.org,{w}", "{A}@x.org|{B}@x.org|{w}", CSV
    ),
    "cities": Shape("City A,City B,km", "{A},{B},{w}", NMW, CSV),
    "grid": Shape("", "({a}, 0)\t({b}, 0)", "({a}, 0)|({b}, 0)", TSV | BARE),
    "hashes": Shape("txId1,txId2", "{t}{a},{t}{b}", "{t}{a}|{t}{b}", CSV),
    "dimacs": Shape("c roads\np sp 10 12", "a {a} {b} {w}", ABW, name="g.gr"),
    "dimacs clique": Shape("c x\np col 10 12", "e {a} {b}", AB, name="g.clq"),
    "pace": Shape("p td 10 12", "{a} {b}", AB, name="g.gr"),
    "mtx, one percent": Shape(
        f"{MATRIX[1:]} pattern symmetric\n10 10 12", "{a} {b}", AB, name="g.mtx"
    ),
    "mtx as edges": Shape(f"{MATRIX} real general\n10 10 12", "{a} {b} {x}", ABX, name="g.edges"),
}
AMBIGUOUS = {
    "citations": Shape("citing,cited", "10.1/{a},10.1/{b}", "10.1/{a}|10.1/{b}", CSV),
    "characters": Shape("character1,character2", "{A},{B}", NM, CSV),
    "pandas, numbered": Shape("0,1,2", "{a},{b},{x}", ABX, CSV),
    "pandas, numbered above names": Shape("0,1", "{A},{B}", NM, CSV),
    "urls with commas": Shape("", "x.org/{A},1 x.org/{B},1", "x.org/{A},1|x.org/{B},1"),
    "first edge taken for a header": Shape("", "{a},{b}", AB, CSV),
    "first names taken for a header": Shape("", "{A},{B},{w}", NMW, CSV),
    "times first": Shape("start_time,end_time,caller,callee", "{t},{t},{a},{b}", AB, CSV),
    "places first": Shape("lat1,lat2,city1,city2", "{x},{x},{A},{B}", NM, CSV),
    "period last": Shape("boss,worker,from,to", "{A},{B},{d},{d}", NM, CSV),
    "colons": Shape("", "{A}: {B}", NM),
    "lists": Shape("", "[{a}, {b}, {w}]", ABW),
    "sizes with a flag": Shape("10 12 1", "{a} {b} {w}", ABW),
    "sizes in words": Shape("nodes 10", "{a} {b}", AB),
    "relation first": Shape("", "knows {A} {B}", NM, BLANKS | BARE),
    "relation first, header": Shape("relation,who,whom", "knows,{A},{B}", NM, CSV),
    "date first": Shape("day,sender,recipient", "{d},{A},{B}", NM, CSV),
    "year first": Shape("season,winner,loser", "200{k},{A},{B}", NM, CSV),
    "weight between": Shape("", "{A} {x} {B}", NM, BLANKS | BARE),
    "key first": Shape("paper,author,coauthor", "P{i},{A},{B}", NM, CSV),
    "ids beside names": Shape("a_id,a_name,b_id,b_name", "{a},{A},{b},{B}", AB, CSV),
    "multiplex": Shape("layer,u,v,weight", "1,{a},{b},{w}", ABW, CSV),
    "json lines": Shape("", '{{"source": {a}, "target": {b}}}', AB, name="g.jsonl"),
    "dot as text": Shape("graph G {", "  {a} -- {b};", AB, ending="}\n"),
    "igraph lgl": Shape("", "# {A}\n{B} {w}", NMW, name="g.lgl"),
    "ucinet": Shape("dl n=10\nformat=edgelist1\ndata:", "{a} {b} {w}", ABW, name="g.dl"),
    "ucinet, names": Shape("dl n=10\nformat=edgelist1\ndata:", "{A} {B}", NM, name="g.dl"),
    "own header": Shape("parent,child", "{A},{B}", NM, CSV),
    "own header, three names": Shape("actor,costar,film", "{A},{B},Film {i}", NM, CSV),
    "own header, numbered": Shape("author1,author2", "{A},{B}", NM, CSV),
    "own header, recurs": Shape("word,synonym", "{A},{B}", NM, CSV),
    "index without header": Shape("", "{i},{a}0,{b}0", "{a}0|{b}0", BARE),
    "index and weight without header": Shape("", "{i},{a},{b},{x}", ABX, BARE),
    "index and names without header": Shape("", "{i},{A},{B}", NM, BARE),
    "named index": Shape("edge,follower,followed", "e{i},{a},{b}", AB, CSV),
    "edge number": Shape("no,citing,cited", "{n},{a},{b}", AB, CSV),
    "time first": Shape("", "{t} {a} {b}", AB, BLANKS | BARE),
    "time first, classes": Shape("", "{t}\t{a}\t{b}\t1A\t2B", AB, TSV | BARE),
    "weight first": Shape("", "{x},{a},{b}", ABX, BARE),
    "triples": Shape("", "{A}\trel{k}\t{B}", NM, TSV | BARE),
    "triples, named": Shape("subject,predicate,object", "{A},rel{k},{B}", NM, CSV),
    "n-triples": Shape("", "<{A}> <knows> <{B}> .", "<{A}>|<{B}>", name="g.nt"),
    "arrows": Shape("", "{a} -> {b}", AB),
    "arrows, names": Shape("", "{A} -- {B}", NM),
    "cytoscape export": Shape(
        '"SUID","interaction","name","selected"', '"{t}","pp","{A} (pp) {B}","false"', NM, CSV
    ),
    "ids and names": Shape("user_id,user_name,friend_id,friend_name", "{a},{A},{b},{B}", AB, CSV),
    "names and kinds": Shape("name1,type1,name2,type2", "{A},t{k},{B},t{k}", NM, CSV),
    "data source": Shape("gene_a,gene_b,source,target_class", "{A},{B},db{k},c{k}", NM, CSV),
    "openflights": Shape("", "2B,410,{A},{a},{B},{b},,0,CR2", NM, BARE, "routes.dat"),
    "count first": Shape("12", "{a} {b}", AB),
    "sizes first": Shape("10 12", "{a} {b}", AB),
    "sizes first, weights": Shape("10 12", "{a} {b} {w}", ABW),
    "sizes first, names": Shape("10 12", "{A} {B}", NM),
    "sizes, edges first": Shape("12 10", "{a} {b}", AB),
    "algs4": Shape("10\n12", "{a} {b} {x}", ABX),
    "pajek as text": Shape("*Vertices 10\n*Edges", "{a} {b}", AB),
    "dimacs without p": Shape("", "e {a} {b}", AB),
    "tgf": Shape(
        "".join(f"{n} {name}\n" for n, name in enumerate(NAMES) if n) + "#",
        "{a} {b}",
        AB,
        name="g.tgf",
    ),
    "gdf": Shape(
        "nodedef>name VARCHAR\nash\nedgedef>node1 VARCHAR,node2 VARCHAR",
        "{A},{B}",
        NM,
        name="g.gdf",
    ),
    "neighbours in a cell": Shape("node,neighbors", '{a},"[{b}, {a}]"', AB, CSV),
    "psql": Shape(" src | dst\n-----+-----", " {A} | {B}", NM, ending="(12 rows)\n"),
    "markdown": Shape("| source | target |\n|---|---|", "| {A} | {B} |", NM),
    "tuples": Shape("", "({a}, {b})", AB),
    "printed frame": Shape("    source  target", "{i:<3} {A:>6} {B:>7}", NM),
    "mtx without banner": Shape("% graph\n10 10 12", "{a} {b} {w}", ABW),
}


@pytest.mark.parametrize(
    ("name", "as_frame"),
    [(name, False) for name in PLAIN | AMBIGUOUS]
    + [(name, True) for name, shape in (PLAIN | AMBIGUOUS).items() if shape.frame is not None],
)
def test_published_shape_is_correct_or_rejected_if_ambiguous(tmp_path, name, as_frame):
    shape = (PLAIN | AMBIGUOUS)[name]
    (path := tmp_path / shape.name).write_text(shape.render_text())
    try:
        frame = pd.read_csv(path, **shape.frame) if as_frame else None
        edges = adapt_table(frame, ReadOptions()).edges if as_frame else read_edges(path)
    except InputError as error:
        if name in AMBIGUOUS and re.fullmatch(
            ".*--(columns|header|no-header|format).*", str(error)
        ):
            return
        raise
    endpoints = (edges.labels[ids].astype(str) for ids in (edges.sources, edges.targets))
    weights = [] if edges.weights is None else [edges.weights]
    assert list(zip(*endpoints, *weights, strict=True)) == shape.list_expected_edges()
