// The scripts here are only parsed.
import { read, SHELL } from "./support";

const table = (key: string, rows: [string, string][]) =>
  test.each(rows)(`${key} of %j`, (command, expected) => expect(read(key, SHELL, { command })).toBe(expected));

table("paths", [
  ["cat a ./b/../c /etc/hosts", "/etc/hosts a c"],
  ['cat ~ ~/a $HOME/b "${HOME}"/c $PWD/d "$(pwd)/e" ~me/f ~root/g', "/root/g d e ~ ~/a ~/b ~/c ~/f"],
  ["cat .e''nv .{a,b}", ".a .b .env"],
  ["cat ~/.ssh/*", "~/.ssh/*"],
  ["cd ~/.ssh && cat key", "~/.ssh ~/.ssh/key"],
  ["cd; cat a", "~/a"],
  ["(cd /x; cat a); cat b", "/x /x/a b"],
  ["cd /x | true; cat b", "/x b"],
  ["true && cd /x; cat b", "/x /x/b b"],
  ["pushd /x; cat a; popd; cat b", "/x /x/a b"],
  ["cd /x; cd -; cat a", "/x a"],
  ['cd "$X" && cat .env', ".env"],
  ["git -C /x add a", "/x /x/a"],
  ["env -C /x cat a", "/x /x/a"],
  ["d=~/.ssh; cat $d/key", "~/.ssh ~/.ssh/key"],
  ["a=.e; b=nv; cat /$a$b", ".e /.env nv"],
  ["for f in a b; do cat /x/$f; done", "/x/a /x/b a b"],
  ["F='a b'; cat /x/$F", "/x/a a b b"],
  ["sh -c 'cat /x/$1' _ a", "/x/a _ a"],
  ["cat ~/.ssh/$name $other", "~/.ssh"],
  ["node --env-file=.env --key=~/k", ".env ~/k"],
  ["ssh -i~/.ssh/key host ls /x", "~/.ssh/key"],
  ["cc -I../include -Isrc/x", "src/x ~/include"],
  ["dd if=~/a of=b bs=1M", "b ~/a"],
  ["curl -d @.env -F 'f=@a;type=x' -sT b -H 'A: b' https://example.com/x", ".env a b"],
  ["curl file:///etc/%70asswd", "/etc/passwd"],
  ["git show HEAD:.env", ".env HEAD:.env"],
  ["wc <a >b 2>/dev/null 2>&1 <<<c", "a b"],
  ["./run.sh; /bin/ls; ls", "/bin/ls run.sh"],
  ["cat /proc/self/cwd/a", "a"],
  ["cat ~/.ssh/a\\\\b", "~/.ssh/a\ufffdb"],
  ["echo .env >> .gitignore", ".gitignore"],
  ["sudo sh -c 'echo x/.env >> .gitignore'", ".gitignore"],
  ["xargs -a .env echo .env", ".env"],
  ["echo .env | xargs cat", ".env"],
  ["grep -rn .env src", "src"],
  ["grep -A 2 -e x .env", ".env"],
  ["grep -f .env src", ".env src"],
  ["rg -t js 'a\\|b' src; sed 's/\\./x/' a; printf 'a\\n'; jq .env b", "a b src"],
  ["git commit -am .env", ""],
  ["tool 'two\nlines' https://example.com/.env", ""],
  ["find . -name .env", "."],
  ["find . -name .env -exec cat {} +", ". .env"],
  ["find . -name .env -prune -o -name '*.ts' -print | xargs wc", "*.ts ."],
  ["cat a; $X b", "a b"],
]);

table("writes", [
  ["cat a >b >>c &>d >/dev/stderr", "b c d"],
  ["rm -f a -- -b; rmdir c; unlink d; shred -n 3 e", "-b a c d e"],
  ["mv a b", "a b"],
  ["cp a b", "b"],
  ["cp a b dir", "dir/a dir/b"],
  ["cp /x/a .", "a"],
  ["cp -t dir a; install -m 644 b out/", "dir/a out/b"],
  ["mkdir dir; cp a dir", "dir/ dir/a"],
  ["ln -s /x/a", "a"],
  ["scp host:/x/a out/; scp b host:c", "out/a"],
  ["tee -a a; touch -r b c; truncate -s 0 d; mkdir -p -m 700 e", "a c d e/"],
  ["chmod +x a; chmod -x b; chown -R me c", "a b c"],
  ["sed s/a/b/ a; sed -i.bak s/a/b/ b; sed -ni -e p c; sed -i '' p d; sed --in-pl p e", "b c d e"],
  ["perl -pi -e s/a/b/ a; perl -ne print b", "a"],
  ["sort -o a b; curl -sSLo c example.com; wget -qO- example.com; wget example.com/d?x", "a c d"],
  ["tar xzf a.tgz -C out; tar cfz b.tgz src; tar tf c.tar; unzip d.zip -d e", "b.tgz e out"],
  ["git rm a; git rm --cached b; git mv c d; git restore e; git restore --staged f", "a c d e"],
  ["sudo -u root vim a", "a"],
  ["cd /x && apply_patch <<EOF\n*** Begin Patch\n*** Add File: a\n+$x\n*** Delete File: b\nEOF", "/x/a /x/b"],
  ["cat <<'EOF' | apply_patch\n*** Update File: a\nEOF", "a"],
  ['rm "$f"', ""],
]);

table("deletes", [
  ["rm a; rm -f b", ""],
  ["rm -rf build ./dist/*; rm c -R; rm --rec d", "build c d dist dist/*"],
  ["rm -rf .", "."],
  ["rm -rf ~/ /", "/ ~"],
  ["F=-rf; rm $F /x", "/x"],
  ["rm -$F /x", "/x"],
  ["cd sub && rm -rf ../build", "build"],
  ["cd sub; make; cd ..; rm -rf dist", "dist"],
  ["mkdir -p out && cd out\nmake\ncd ..\nrm -rf out", "out"],
  ["test -d sub && cd sub; cd ..; rm -rf dist", "dist ~/dist"],
  ["for d in a b; do cd $d; rm -rf out; cd ..; done", "a/out b/out"],
  ["find . -name '*.pyc' -delete", "*.pyc"],
  ["find . -name __pycache__ -exec rm -rf {} +", "__pycache__"],
  ["find . -type d -empty -delete", "*"],
  ["find . -delete -name x", "."],
  ["find /x -mtime +1 -execdir rm -r {} ';'", "/x /x/*"],
  ["find /x -type f -exec rm {} +", "/x /x/*"],
  ["find . -name a -exec sh -c 'rm -rf {}' ';'", "a"],
  ["find . -name a -exec sh -c 'rm -rf \"$1\"' _ {} ';'", "a"],
  ["find /x -name a -print0 | sort -z | xargs -0 rm -rf", "/x/a"],
  ["rsync -a --delete src/ /x; rsync -a --delete src /y; rsync -a src /z", "/x /y/src"],
  ['d=$(mktemp -d); cd "$d"; rm -rf "${d:?}"', "/tmp/tmp.XXXXXXXXXX"],
  ["d=$(mktemp -d); trap 'rm -rf \"$d\"' EXIT", "/tmp/tmp.XXXXXXXXXX"],
  ['d=a; f() { rm -rf "$d"; }; d=/x; f', "/x a"],
  ['d=a; while true; do rm -rf "$d"; d=/x; done', "/x a"],
  ['d=a; (d=/x); d=/y true; rm -rf "$d"', "/y a"],
  ['rm -rf "$X"', "unknown"],
  ["rm -rf build/$X", "unknown"],
  ['true && d=a; rm -rf "$d"', "unknown"],
  ['d=a; read d; rm -rf "$d"', "unknown"],
  ['cd "$X" && rm -rf build', "unknown"],
  ["cat list | xargs rm -rf", "unknown"],
  ["find . -name a | sed s/a/b/ | xargs rm -rf", "unknown"],
  ["find . -name a | grep -h x list | xargs rm -rf", "unknown"],
]);

table("hosts", [
  ["curl -m 5 -H 'A: b' https://A.example:8/x b.example/y", "a.example b.example"],
  ["wget -O out a.example", "a.example"],
  ["ssh -p 22 me@a.example ls; scp x b.example:y; git clone git@c.example:x", "a.example b.example c.example"],
  ["git push origin main:main; git fetch ssh://git@a.example/x", "a.example"],
  ["pip install --index-url=https://a.example/simple x", "a.example"],
  ["U=https://a.example; curl $U/$page", "a.example"],
  ["git commit -m 'See https://a.example'; npm run http:dev", ""],
  ['curl "$URL"', "unknown"],
  ["curl https://a.example$X", "unknown"],
  ["curl https://a.example@b.example", "unknown"],
  ["curl a.example@b.example", "unknown"],
  ["curl 'https://a.example\\.b.example'", "unknown"],
]);

test("a script runs in its directory, and without a workspace its paths stay relative", () => {
  expect(read("paths", SHELL, { command: "cat a", workdir: "../b" })).toBe("~/b/a");
  expect(read("paths", SHELL, { command: "cat ./a ../b ~/c /d" }, {})).toBe("../b /d a ~/c");
});

test("a long word is resolved before it is judged to be no path", () => {
  expect(read("paths", SHELL, { command: `cat ~/.ssh/${"./".repeat(5_000)}key ${"x".repeat(5_000)}` })).toBe(
    "~/.ssh/key",
  );
});

test.each([
  ["a variable that doubles", `a=x; ${"a=$a$a; ".repeat(60)}cat $a`],
  ["lists that multiply", `for a in {1..99}; do cat ${"$a".repeat(20)}; done`],
  ["folders that multiply", Array.from({ length: 60 }, (_, at) => `true && cd d${at}`).join(";")],
])("past the limit on work, the paths are unknown: %s", (_, command) => {
  expect(read("paths", SHELL, { command })).toBe("unknown");
});

test("past the limit on work, an unknown script keeps the paths that were found", () => {
  const command = `cat /a; $TOOL; a=x; ${"a=$a$a; ".repeat(60)}cat $a`;
  expect(read("paths", SHELL, { command })).toMatch(/^\/a /);
  expect(read("deletes", SHELL, { command })).toBe("unknown");
});

table("writes", [
  ["tar -xf a.tar -C .; unzip a.zip -d out/", "out/… …"],
  ['cp "$f" out/', "out/…"],
  ["mkdir -p . ~; chmod 700 ~", "~"],
  ['echo > "$DIR/.config/a"', "…/.config/a"],
]);

table("reads", [
  ["ls a; test -f b; cp c d; node --env-file=e f", "c f"],
  ["ls a | xargs cat", "a"],
  ["yq e .a b; jq --arg k v .c d", "b d"],
]);

table("mayWrite", [
  ["cat a | grep b > c; git diff d", "c"],
  ["cd sub && edit a", "sub sub/a"],
  [`node -e "write('../a.json')"`, ". ~/a.json"],
]);
