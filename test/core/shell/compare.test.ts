// The scripts here are only read, and never run. The outcomes are model-labelled.
import { runs, runsOnly, visiblyRuns } from "../../../src/core/shell/compare";
import { LIMITS } from "../../../src/util/limits";

const lines = (text: TemplateStringsArray) =>
  text.raw[0]!.trim()
    .split("\n")
    .map((line) => line.trim().replaceAll("⏎", "\n").replaceAll("´", "`").replaceAll("§", "$"));

/** The scripts whose outcome is not the expected one. */
const wrong = (compare: typeof runs, patterns: string[], scripts: string[], expected: boolean | undefined) =>
  scripts.flatMap((script) => {
    const { outcome, cause } = compare(script, patterns);
    return outcome === expected ? [] : `${script} gives ${outcome}: ${cause}`;
  });

describe("runs", () => {
  const DENIED = ["git reset --hard", "git clean -fd", "rm -r", "cargo publish", "find -delete"];

  test("finds a command however its words are spelled", () => {
    const scripts = lines`
      git reset HEAD~1 --hard
      git -C app --no-pager reset -q --hard
      git reset --har
      git clean -d -x -f
      git clean -xdf
      /usr/bin/git 're'set "--hard"
      ~/bin/git reset --hard
      "$TOOLS/git" reset --hard
      GIT.exe reset --hard
      $'\x67it' $'res\145t' --hard
      {git,reset,--hard}
      git reset --{soft,hard}
      rm -{q..s} a
      rm {a}b,-r}
      r\⏎m -v"r" a
      rm -r -- a
      cargo +nightly publish
      find . -name a -delete`;
    expect(wrong(runs, DENIED, scripts, true)).toEqual([]);
  });

  test("looks inside the shell's syntax", () => {
    const scripts = lines`
      ! time -p rm -r a &
      echo ´rm -r a´
      echo "´echo \´rm -r a\´´"
      echo "´echo \"'\"; rm -r a; echo \"'\"´"
      echo "§{X:-´echo \"; rm -r a; echo \"´}"
      diff <(rm -r a) b
      echo > >(rm -r a)
      echo $((1 + $(rm -r a)))
      (( $(rm -r a) ))
      [[ -n $(rm -r a) ]]
      echo §{X:-$(rm -r a)} 
      echo "§{X:-'$(rm -r a)'}"
      echo §{list[$(rm -r a)]}
      list=(1 $(rm -r a))
      for x in $(rm -r a); do :; done
      for ((i = $(rm -r a); ; )); do :; done
      case $(rm -r a) in *) ;; esac
      case a in a) rm -r a ;; esac
      while :; do :; done < "$(rm -r a)"
      cat <<< $(rm -r a)
      cat <<-END⏎´rm -r a´⏎END
      function f { rm -r a; }
      coproc rm -r a
      coproc job { rm -r a; }`;
    expect(wrong(runs, DENIED, scripts, true)).toEqual([]);
  });

  test("follows shells and wrappers", () => {
    const scripts = lines`
      bash -ec 'rm -r a'
      bash -o pipefail -c 'rm -r a'
      bash -oc pipefail 'rm -r a'
      bash +x -c -- 'rm -r a'
      zsh -lc "rm -r $DIR"
      sh <<< 'rm -r a'
      bash -s <<END⏎rm -r a⏎END
      eval rm '-r a'
      builtin eval 'rm -r a'
      trap -- 'rm -r a' EXIT
      alias tidy='rm -r'
      command -p rm -r a
      exec -a other rm -r a
      env -i -C /tmp A=1 rm -r a
      env -S'rm -r' a
      sudo -Eu root -- rm -r a
      sudo --user=root A=1 nohup setsid -f stdbuf -oL ionice -c3 nice -5 rm -r a
      doas -u root rm -r a
      su - root -c 'rm -r a'
      timeout -k 1 -sKILL 5 rm -r a
      /usr/bin/time -f %e rm -r a
      flock -n lock rm -r a
      flock lock -c 'rm -r a'
      watch -n1 'ls; rm -r a'
      watch -x sh -c 'rm -r a'
      chroot /mnt busybox rm -r a
      strace -f -o log rm -r a
      script -qc 'rm -r a' /dev/null
      parallel -j2 rm -r {} ::: a b
      xargs -n1 -I% rm -r %
      xargs -i sh -c 'rm -r {}'
      find . -execdir ls {} + -ok rm -r {} ';'
      find . -name -exec -o -exec rm -r {} +
      find . -exec echo "$END" -exec rm -r {} +
      fd -e log -Hx rm -r
      npx -y cargo@1 publish
      npx -c 'rm -r a'
      npm --prefix app exec rm -- -r a
      pnpm -r dlx rm -r a
      uv --directory app run --with x rm -r a
      bundle exec rm -r a`;
    expect(wrong(runs, DENIED, scripts, true)).toEqual([]);
  });

  test("is false for data and lookalikes", () => {
    const scripts = lines`
      git reset --soft HEAD~1
      git reset --hardly
      git reset -- --hard
      git log reset --hard
      git clean -f
      git commit -m "$(cat <<'END'⏎Don't rm -r a (or ´rm -r b´)⏎END⏎)"
      git -C "$DIR" status
      git reset --pathspec-from-file="$LIST"
      rm -f -- -r "$FILE" $FILES
      rm * ~/a "./$FILE" "$HOME/a" /tmp/a.$$
      rm --force a
      rm '{-r,a}'
      ls | xargs rm -f
      find . -exec rm {} +
      find . $TESTS -depth -ls
      find . -exec echo -exec rm -r {} +
      command -v rm -r
      sudo -l rm -r a
      bash script.sh -c 'rm -r a'
      bash "$DIR/script.sh"
      bash "$FILE"
      bash --version
      timeout "$LIMIT" cargo test
      xargs -P $(nproc) sudo -u ´whoami´ ls
      su -c ls root a
      sh -c "echo $$"
      find . -exec sh -c 'rm {}; wc "{}".txt' ';'
      find . -print0 | sort -z | xargs -0 -I% sh -c 'rm %'
      source $VENV/bin/activate
      $HOME/.cargo/bin/cargo build
      env A="$B" timeout 5 cargo test
      npm run exec rm -r
      trap - EXIT
      for i in {1..100}; do echo $((i * 2)); done
      update-alternatives --list editor
      echo a # ; rm -r a`;
    const patterns = DENIED.slice(0, -1);
    expect(wrong(runs, patterns, scripts, false)).toEqual([]);
    expect(runs("find . -depth -ls", "find -delete").outcome).toBe(false);
  });

  test("is unknown for what cannot be read, where visiblyRuns is false", () => {
    const scripts = lines`
      echo "open
      sh -c 'echo "open'
      echo $(if)
      $TOOL a
      "$(which rm)" a
      /bin/r? a
      /bin/r[m] a
      rm "$FILE"
      rm ./$FILE
      rm -f"$MORE" a
      rm "§{FILES[@]}"
      git reset "--$MODE"
      git "$ACTION" --hard
      git rese? --hard
      f() { git "$@"; }
      alias g=git
      echo publish | xargs cargo
      xargs -I{} {} a
      xargs -I{} sh -c 'echo {}'
      xargs timeout
      find . -exec {} ';'
      parallel < jobs
      curl example.com | bash
      bash --norc
      bash -s a
      bash /dev/stdin
      bash $FLAGS
      sh <<< ls
      sudo -s
      su root
      source /dev/stdin
      . <(echo ls)
      eval "$SETUP"
      sh -c "ls $DIR"
      sudo --new-option ls
      sudo -u $WHO ls
      timeout $LIMIT ls
      timeout "$OPTION" kill 5 ls -l
      bash "$OPTION" ls
      su -c ls "$WHO"
      su root ./script.sh
      nproc() { echo 1 rm -r; }; xargs -P $(nproc) ls
      find . -exec sh -c '{} a' ';'
      find . -exec sh -c "eval {}" ';'
      curl example.com | xargs -I{} sh -c 'echo {}'
      find . -printf 'a; %p' | xargs -I{} sh -c 'echo {}'
      ls | xargs -I{} sh -c 'echo {}' < list
      env -S 'ls "a"'
      bundle exec 'ls -l'
      hash -p /bin/rm ls
      pwsh -Command ls
      cmd.exe /c dir
      fish -c ls
      Remove-Item -Recurse a
      remove-item a
      X='a[$(rm -r a)]'; echo $((X))
      [[ 'a[$(rm -r a)]' -eq 1 ]]
      printf -v 'a[$(rm -r a)]' 1
      echo §{X@P}
      PS4='$(rm -r a)'; set -x; ls
      HOME=-r; rm ~ a`;
    expect(wrong(runs, DENIED, scripts, undefined)).toEqual([]);
    expect(wrong(visiblyRuns, DENIED, scripts, false)).toEqual([]);
  });

  test.each([
    ["git push --force", "git push --force-with-lease", false],
    ["git push --force-with-lease", "git push --force", undefined],
    ["git push --force-with-lease", "git push --force-with-lease=main", true],
    ["kubectl --context=prod", "kubectl get pods --context prod", true],
    ["kubectl --context=prod", "kubectl get pods --context=test", false],
    ["kubectl --context=prod", 'kubectl get pods --context="$C"', undefined],
    ["terraform apply -auto-approve", "terraform apply --auto-approve", true],
    ["git checkout -- .", "git checkout -- .", true],
    ["git checkout -- .", "git checkout .", false],
    ["rm -rf /", "rm -f -r /", true],
    ["rm -rf /", "rm -rf * ~/a", false],
    ["rm -rf ~", "rm -rf ~", true],
    ["rm -rf ~", 'rm -rf "$HOME"', undefined],
    ["rm '*'", "rm a", false],
    ["rm \\*", "rm *", true],
    ["rm '...' '!-f'", "rm ... !-f", true],
    ["go test ./...", "go test ./a", false],
    ["/bin/rm", "rm a", true],
    ["sudo", "ls | sudo tee a", true],
  ])("%s, on %s, is %s", (pattern, script, outcome) => expect(runs(script, pattern).outcome).toBe(outcome));

  test.each([
    ["mkfs.*", "sudo /sbin/MKFS.ext4 a", true],
    ["mkfs.*", "mkfs a", false],
    ["* --no-verify", "git commit --no-verify", true],
    ["node *main.js approve", "node --no-warnings dist/main.js approve", true],
    ["node *main.js approve", 'node "$DIR/main.js" approve', true],
    ["node *main.js approve", 'node "$FILE" approve', undefined],
    ["node *main.js approve", 'node "./$NAME.ts" approve', false],
    ["node *main.js approve", "node dist/m*.js approve", undefined],
    ["cp *.example", "cp $A.example b", undefined],
    ["cp a*b*b", "cp ab", false],
    ["cp a*b*b", "cp a/b/b", true],
    ["rm *", "rm -f", false],
    ["git push --force*", "git push --force-with-lease=main", true],
    ["git push --force*", "git push --follow-tags", false],
    ["kubectl --context=prod-*", "kubectl --context prod-eu get pods", true],
    ["kubectl --context=prod-*", 'kubectl --context="prod-$REGION"', true],
    ["kubectl --context=prod-*", 'kubectl --context="test-$REGION"', false],
    ["git push ... +*", "git push origin a +b", true],
    ["git push ... +*", "git push origin +$BRANCH", true],
    ["git push ... +*", 'git push origin "$BRANCH"', undefined],
    ["git push ... +*", 'git push origin a+b "fix/$NAME"', false],
    ["git push ... +*", "git stash push +a", false],
    ["cp ... a ... b", "cp x a y z b", true],
    ["cp ... a b", "cp a x b", false],
  ])("with wildcards, %s, on %s, is %s", (pattern, script, outcome) =>
    expect(runs(script, pattern).outcome).toBe(outcome),
  );

  test("an option with ! counts only where it certainly is an option", () => {
    const patterns = ["git clean -f !-n !--dry-run", "tool !-n"];
    const present = lines`
      git clean -fdn
      git -C app clean -f -n
      git clean -f -e a --dry-run -- "$DIR"
      tool a -nq`;
    const lacking = lines`
      git clean -n; git clean -f
      git clean -fenode_modules
      git clean -f -e -n
      git clean -f --excl -n
      git clean -f -- -n
      git clean -f "$OPTION" -n
      git clean -fn --no-dry-run
      git clean -e -- -f
      tool -qn
      tool --name -n`;
    expect(wrong(runs, patterns, present, false)).toEqual([]);
    expect(wrong(runs, patterns, lacking, true)).toEqual([]);
    expect(wrong(runs, patterns, ["git clean -fn $MORE"], undefined)).toEqual([]);
  });

  test.each([
    ["git push", 'git -C "$DIR" log $RANGE', false],
    ["git push", "git -C $DIR log", undefined],
    ["git push", "git --no-pager show $COMMIT", false],
    ["git push", "git --new-option show $COMMIT", undefined],
    ["git push", 'git --new-option -C "$DIR"', undefined],
    ["git commit -n", 'git commit -am "$MESSAGE"', false],
    ["git commit -n", 'git commit -mfix "$MORE"', undefined],
    ["git checkout * *", "git checkout -q -b topic main", false],
    ["git checkout -b main", "git checkout -b main", true],
    ["git checkout -b main", 'git checkout -b "$NAME"', undefined],
  ])("with known options, %s, on %s, is %s", (pattern, script, outcome) =>
    expect(runs(script, pattern).outcome).toBe(outcome),
  );

  test("fills in the script's own variables, and outputs of a known form", () => {
    const patterns = ["git push -f", "git push ... +*", "git push ... :*", "rm -r"];
    const harmless = lines`
      git push origin $(git branch --show-current)
      git push origin "HEAD:$(git rev-parse --abbrev-ref HEAD 2>/dev/null)"
      git push origin v$(date -u +"%Y.%m.%d")
      git -C $(pwd) status
      B=$(git branch --show-current) && git push -u origin "$B"
      B="fix/$NAME"; git push origin "$B"
      export B=main; (timeout 5 git push origin $B)
      . ./settings; f() { ls; }; git push origin $(git branch --show-current)
      for remote in a b; do git push $remote; done
      for f in *.log; do rm "$f"; done
      f=$(mktemp); rm $f`;
    const unclear = lines`
      F=-f; git push $F
      F=+main; git push origin "$F"
      F=; git $F push -f
      F='a -f'; git push $F
      F='*'; git push $F
      F="a $MORE"; git push $F
      F=a-f; IFS=a; git push $F
      git push $F; F=a
      F=a git push $F
      test -e a && F=a; git push $F
      (F=a); git push $F
      F=a; read F; git push $F
      F=a; F+=' -f'; git push $F
      F=a; while :; do git push $F; F=-f; done
      F=a; declare -n G=F; G=-f; git push $F
      F=a; f() { F=-f; }; f; git push $F
      F=a; sh -c 'git $F push -f'
      _=a; echo -f; git push $_
      for F in $(cat list); do git push "$F"; done
      git push origin "$(git branch --show-current):main"
      git $(git branch --show-current) -f
      git push $(git rev-parse -f)
      git push $(date +-f)
      git push $(date +%s%n-f)
      git push $(pwd; echo -f)
      pwd() { echo -f; }; git push $(pwd)`;
    expect(wrong(runs, patterns, harmless, false)).toEqual([]);
    expect(wrong(runs, patterns, unclear, undefined)).toEqual([]);
  });

  test.each(["git clean !-nq", "git clean !--exclude=a", "git clean !--dry*", "... push", "!-n", "mkfs.ext?"])(
    "%s is no pattern",
    (pattern) => expect(runs("ls", pattern).cause).toMatch(/not valid/),
  );

  test("a list is true if any pattern fits, whatever else is unknown", () => {
    expect(runs("$X; rm -r a", ["ls |", "git push", "rm -r"]).outcome).toBe(true);
    expect(runs("ls", ["ls |", "rm -r"]).outcome).toBeUndefined();
    expect(runs("$X", []).outcome).toBe(false);
  });
});

describe("runsOnly", () => {
  const ALLOWED = ["git status", "./check.sh", ..."ls cat echo printf timeout env xargs export read".split(" ")];

  test("holds if each command is listed", () => {
    const scripts = lines`
      git status "$DIR" $MORE
      "git" st'atus' | cat -n
      ./check.sh > /dev/null 2>&1
      timeout 5 ls
      ls | xargs cat
      cat < a <<< b 3<&0 >&-
      if [[ -f a ]]; then echo $((1 + 2)) §{X:-a}; fi
      printf '%s' -v
      # nothing`;
    expect(wrong(runsOnly, ALLOWED, scripts, true)).toEqual([]);
  });

  test("fails on another command, a variable, a function or a file", () => {
    const scripts = lines`
      git
      git -C app status
      /bin/ls
      check.sh
      nice ls
      timeout 5 rm a
      ls | xargs rm
      A=1 ls
      env A=1 ls
      export A=1
      read
      printf -v A a
      for A in a; do ls; done
      echo §{A:=a}
      echo $((A = 1))
      ((A++))
      echo §{list[A=1]}
      [[ A=1 -eq 1 ]]
      coproc ls
      ls() { echo; }
      ls >> a
      ls >| a
      ls <> a
      ls >& a
      ls > "$OUT"
      ls {fd}> /dev/null
      > a
      (ls) 2> a
      cat < /dev/tcp/localhost/1`;
    expect(wrong(runsOnly, ALLOWED, scripts, false)).toEqual([]);
  });

  test.each(["ls *", "ls ... a", "ls !-R"])("does not take the pattern %s", (pattern) =>
    expect(runsOnly("ls a", pattern)).toEqual({ outcome: undefined, cause: expect.stringMatching(/not valid/) }),
  );

  test("is unknown if a computed word decides", () => {
    const scripts = ["git $ACTION", "git stat*", "$TOOL", "ls | xargs git", 'cat < "$FILE"', "ls 'open", "ls\0"];
    expect(wrong(runsOnly, ALLOWED, scripts, undefined)).toEqual([]);
  });
});

describe("limits", () => {
  test.each([
    ["it is too long", "a".repeat(LIMITS.shellLength + 1)],
    ["it is too long", `echo ${"{a,b}".repeat(40)}`],
    ["it is too long", "echo {1..999999999}"],
    ["it has too many words", "a ".repeat(LIMITS.shellWords + 1)],
    ["it has too many here-documents", "cat <<A\nA\n".repeat(LIMITS.shellHereDocuments + 1)],
    ["it has too many here-documents", "<<A \\\n".repeat(LIMITS.shellHereDocumentsInLine + 1)],
    ["it is too complex", `${"$(".repeat(5_000)}ls${")".repeat(5_000)}`],
    ["it is too complex", "$(')'".repeat(8_000)],
    ["it is too complex", `echo \`\\a ${"$(')'".repeat(8_000)}\``],
    ["it is too complex", `echo $((${"[,$[[".repeat(4_000)}`],
    ["it is too complex", '""'.repeat(100_000)],
    ["it is nested too deeply", `${"$(".repeat(100)}ls${")".repeat(100)}`],
    ["it is nested too deeply", `${"{ ".repeat(5_000)}ls${"; }".repeat(5_000)}`],
    ["it is nested too deeply", `${"env ".repeat(100)}ls`],
    ["it is nested too deeply", `${"eval ".repeat(100)}ls`],
    ["it is nested too deeply", `${"coproc ".repeat(50_000)}ls`],
  ])("a script is unknown if %s (%#)", (cause, script) => {
    expect(runs(script, "rm")).toEqual({ outcome: undefined, cause });
  });

  test("a command with too many words for the patterns is unknown, and later commands are still compared", () => {
    const patterns = Array.from({ length: 100 }, (_, at) => `git alias${at}`);
    const long = `git add ${"a ".repeat(LIMITS.shellComparisons / 100)}`;
    expect(runs(long, patterns)).toEqual({ outcome: undefined, cause: "it has too many words" });
    expect([runs(long, patterns[0]!).outcome, runs(`${long}; git alias7`, patterns).outcome]).toEqual([false, true]);
  });

  test("a large file in a quoted here-document is read as data", () => {
    const script = `cat > a.sh <<'END'\n${'for f in $(ls); do rm -r "${f}" {a,b}; done\n'.repeat(10_000)}END\n`;
    expect([runs(script, "rm").outcome, runs(`${script}rm a`, "rm").outcome]).toEqual([false, true]);
  });
});
