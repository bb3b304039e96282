"""One small alignment and its tree, in the ways that programs and people save them."""

ROWS = {
    "wren": "ATGCATTGCAGGTCAACGTTAGCA",
    "newt_2": "ATGCAC---AGGTCTACGTTAGCA",
    "vole": "ATGGATTGCAGGTCAAC--TAGCT",
}
WREN, NEWT, VOLE = ROWS.values()
DOTTED = {"wren": WREN, "newt_2": ".....C---.....T.........", "vole": "...G.............--....T"}
NEWICK = "((wren:0.1,newt_2:0.2):0.3,vole:0.4);"


def each(template, rows=ROWS):
    """The template for each row. `a` and `b` are its halves."""
    return "".join(
        template.format(name=name, row=row, a=row[:12], b=row[12:], low=row.lower())
        for name, row in rows.items()
    )


def with_gaps_as(gap):
    return {name: row.replace("-", gap) for name, row in ROWS.items()}


def nexus(matrix, settings="", after=""):
    return (
        "#NEXUS\n[written by hand; it's small]\nBEGIN DATA;\n dimensions NTAX=3 nchar = 24;\n"
        f" format datatype=DNA {settings};\n matrix\n{matrix};\nend;\n{after}"
    )


def msf(start, body, length=24):
    names = each(f" Name: {{name}} oo  Len: {length}  Check: 1  Weight: 1.00\n")
    return f"{start}  x.msf  MSF: 24  Type: N  Check: 1 ..\n\n{names}\n//\n\n{body}"


FASTA = each(">{name}\n{row}\n")
GENBANK = each(
    "LOCUS       {name:<16}          24 bp    DNA     linear   UNK 01-JAN-2020\n"
    "DEFINITION  a gene.\nACCESSION   {name}\nFEATURES             Location/Qualifiers\n"
    "     CDS             a location that nothing reads\nORIGIN\n        1 {a} {b}\n//\n"
)
ALIGNMENTS = {
    "fasta": FASTA,
    "comments": "; by hand\n#24\t1\n" + each(">{name}\n; a note > here\n{a}\n# another\n{b}\n"),
    "joined with marks": each("\ufeff>{name}\n{row}\n"),
    "database entries": each(">{name}\n{row}\n\0"),
    "annotated": ">ss_pred PSIPRED\n" + "CHE" * 8 + "\n>ss_conf\n" + "987" * 8 + "\n" + FASTA,
    "dots as matches": each(">{name}\n{row}\n", DOTTED),
    "dots as gaps": each(">{name}\n{row}\n", with_gaps_as(".")),
    "frameshifts": each(">{name}\n{row}\n", with_gaps_as("!")),
    "pir": each(">DL;{name}\ncat gene, a tag\n {a} {b}*\nC;Accession: A1\n\n"),
    "pir without titles": each(">DL;{name}\n\n{row}\n*\n"),
    "fasta under counts": f"3 24\n\n{FASTA}",
    "stockholm": "# STOCKHOLM 1.0\n" + each("{name} {row}\n", with_gaps_as(".")) + "//\n",
    "clustal": "CLUSTAL W\n\n" + each("{name} {a}\n") + "\n" + each("{name} {b}\n"),
    "phylip": " 3 24\n" + each("{name:<10}{a}\n") + "\n" + each("          {b}\n"),
    "phylip, sequential": " 3 24\n" + each("{name:<10}{a}\n          {b}\n"),
    "phylip, names repeated": "3 24\n" + each("{name} {a}\n") + "\n" + each("{name} {b}\n"),
    "phylip, dots": "3 24\n" + each("{name}  {row}\n", DOTTED),
    "paml, codons": "3 24 GC\n" + each("{name}\n{row}\n\n") + "// end of file\nnotes",
    "paml, genes": "3 24 G\nG 2 12 12\n" + each("{name}  {row}\n"),
    "paml, sites": "3 24 G\nG 2\n111111111111\n222222222222\n" + each("{name}\n{row}\n"),
    "paml, positions": "3 24\n" + each("{name}\n{a}  12\n{b}  24\n") + "\nFrom the lab book.\n",
    "paml, names first": "3 24 I\n"
    + each("{name}\n")
    + "1\n"
    + each("{a}\n", DOTTED)
    + "13\n"
    + each("{b}\n", DOTTED),
    "nexus": nexus(each("{name} {row}\n"), "missing=? gap=-"),
    "nexus, wrapped": nexus(each("'{name}'\n{a} [12]\n{b}\n"), "interleave=no"),
    "nexus, interleaved": nexus(each("{name} {a}\n") + "\n" + each("{name} {b}\n"), "interleave"),
    "nexus, matches": nexus(each("{name} {row}\n", DOTTED), "matchchar=."),
    "nexus, own gap": nexus(each("{name} {row}\n", with_gaps_as("#")), 'gap= # symbols="A C G T"'),
    "nexus, taxa": "#nexus\nbegin taxa; dimensions ntax=3; taxlabels wren newt_2 vole; end;\n"
    f"begin characters; dimensions nchar=24; matrix 1 {WREN} 2 {NEWT} vole {VOLE}; end;\n"
    "begin distances; format triangle=both; matrix wren 0; end;",
    "msf": msf("PileUp\n\n", each("{name}  {a} {b}\n", with_gaps_as("."))),
    "msf, rulers": msf("", "   1   12\n" + each(" {name} {a}\n") + "\n13\n" + each("{name} {b}\n")),
    "mega": "#MEGA\n!Title a #1 toy;\n!Format\n DataType=DNA indel=-;\n\n"
    + each("#{name}_{{group}} {a} [12]\n", DOTTED)
    + "!Domain=second;\n"
    + each("#{name}\n{b}\n", DOTTED),
    "mega, old": "#mega\nTITLE: a toy\n\n" + each('#{name} "a remark"\n{row}\n'),
    "genbank": GENBANK,
    "genbank, joined": GENBANK.replace("//\n", "//"),
    "embl": each(
        "ID   {name}; ; linear; DNA; ; UNC; 24 BP.\nXX\nDE   a gene\nXX\nSQ   Sequence 24 BP;\n"
        "     {a} {b}        24\n//\n"
    ),
    "uniprot": each(
        "ID   {name}    Reviewed;    24 AA.\nSQ   SEQUENCE   24 AA;  1 MW;  00 CRC64;\n"
        "     {a} {b}\n//\n"
    ),
}
WITH_TREES = {
    "fasta": f"{FASTA}\n{NEWICK}\n",
    "phylip": f"{ALIGNMENTS['phylip']}\n 1\n{NEWICK}\n",
    "nexus": ALIGNMENTS["nexus"] + f"begin trees; tree t = [&R] {NEWICK} end;",
}
TREES = {
    "newick": NEWICK,
    "under comments": f"# from the lab book\n{NEWICK}",
    "paml's counts": f"  3  1\n\n{NEWICK}\n// end of file. It's all notes [from here\n(a,b);",
    "phylip's count": f"1\n{NEWICK}",
    "paml's marks": "((wren #1:0.1,newt_2:0.2 # 2) $1 :0.3#1,vole#3: 0.4 '#1') @0.5;",
    "codeml's ratios": "((wren #0.52 : 0.1, newt_2 #1.2 : 0.2) #0.1 : 0.3, vole #999.0 : 0.4);",
    "hyphy's tags": "((wren{Test}:0.1,'newt_2'{Test set}:0.2){Test}:0.3,vole:0.4{Reference});",
    "no-break spaces": NEWICK.replace(",", ",\N{NO-BREAK SPACE}"),
    "consensus": "#NEXUS\nbegin trees; translate 1 wren, 2 newt_2, 3 vole;\n"
    "tree con_50_majrule = ((1:0.1,2:0.2)[&prob=0.9]:0.3,3:0.4);\n"
    "tree con_50_majrule = ((1:0.1,2:0.2):0.3,3:0.4);\nend;",
}
