from sketchtex_rt.cli import main

main()
