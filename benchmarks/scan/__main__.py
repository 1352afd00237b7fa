from benchmarks.scan.cascades import main

main()
