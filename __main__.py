from vibzip.host.cli import main

raise SystemExit(main())
